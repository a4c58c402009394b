// Talks to a local stack through the AI SDK's own chat client, which is what useChat wraps. aisdk_test.go runs it.
import assert from "node:assert/strict";
import {
  AbstractChat,
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type ChatState,
  type ChatStatus,
  type UIMessage,
} from "ai";

type Message = UIMessage<unknown, { lifecycle: { status: string } }>;

const [url, key] = process.argv.slice(2);
assert(url && key, "usage: check URL KEY");

/** State tells a test of each change, as a framework's would tell a view. */
class State implements ChatState<Message> {
  status: ChatStatus = "ready";
  error: Error | undefined;
  messages: Message[] = [];
  changed = (): void => {};

  pushMessage = (message: Message): void => this.replaceMessage(this.messages.length, message);
  popMessage = (): void => void this.messages.pop();
  snapshot = <T>(thing: T): T => structuredClone(thing);
  replaceMessage = (index: number, message: Message): void => {
    this.messages[index] = this.snapshot(message);
    this.changed();
  };
}

class Chat extends AbstractChat<Message> {
  readonly statuses: string[] = [];
  finished = (): void => {};

  constructor(id: string, readonly view = new State(), bearer = key) {
    super({
      id,
      state: view,
      transport: new DefaultChatTransport({ api: `${url}/run/api/chat`, headers: { Authorization: `Bearer ${bearer}` } }),
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      onToolCall: ({ toolCall }) => assert.fail(`the client was asked to run ${toolCall.toolName}`),
      onData: (part) => void this.statuses.push(part.data.status),
      onFinish: () => this.finished(),
    });
  }

  get text(): string {
    const parts = this.lastMessage?.role === "assistant" ? this.lastMessage.parts : [];
    return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  }

  get tool() {
    const [only, ...more] = this.lastMessage?.parts.filter(isToolUIPart) ?? [];
    assert(only && more.length === 0, "the message should have one tool call");
    return only;
  }

  shows(text: string): Promise<void> {
    return new Promise((resolve) => (this.view.changed = () => void (this.text.includes(text) && resolve())));
  }
}

/** order tells the Go test to let the model go on, or to kill the worker. */
function order(what: "release" | "kill"): void {
  console.log(what);
}

async function decides(approved: boolean, state: string, text: RegExp): Promise<void> {
  const chat = new Chat(`decide-${approved}`);
  await chat.sendMessage({ text: "What time is it?" });
  assert.ifError(chat.error);
  const asked = chat.tool;
  assert(asked.state === "approval-requested", `the call is in state ${asked.state}`);
  assert.equal(chat.statuses.at(-1), "suspended");

  const finished = new Promise<void>((resolve) => (chat.finished = resolve));
  await chat.addToolApprovalResponse({ id: asked.approval.id, approved, reason: "as I please" });
  await finished;
  assert.ifError(chat.error);
  assert.equal(chat.tool.state, state);
  assert.match(chat.text, text);
  assert.equal(chat.statuses.at(-1), "completed");
  assert.equal(chat.messages.length, 2);
}

async function resumesAfterAReload(): Promise<void> {
  const chat = new Chat("reload");
  await chat.resumeStream();
  assert.deepEqual([chat.error, chat.messages], [undefined, []]);
  await Promise.race([chat.shows("First half"), chat.sendMessage({ text: "Hold on." })]);
  await chat.stop();

  const reloaded = new Chat("reload");
  const resumed = reloaded.resumeStream();
  await Promise.race([reloaded.shows("First half"), resumed]);
  order("release");
  await resumed;
  assert.ifError(reloaded.error);
  assert.equal(reloaded.text, "First half 1, second half.");
}

async function resumesAfterACrash(): Promise<void> {
  const chat = new Chat("crash");
  const sent = chat.sendMessage({ text: "Hold on." });
  await Promise.race([chat.shows("First half 2"), sent]);
  order("kill");
  await sent;
  assert.match(chat.error?.message ?? "no error", /reconnect/);

  const resumed = chat.resumeStream();
  await Promise.race([chat.shows("First half 3"), resumed]);
  order("release");
  await resumed;
  assert.ifError(chat.error);
  assert.equal(chat.text, "First half 3, second half.");
  assert.equal(chat.messages.length, 2);
}

async function isRefused(): Promise<void> {
  const chat = new Chat("refused", new State(), "wrong");
  await chat.sendMessage({ text: "Hello?" });
  assert.match(chat.error?.message ?? "no error", /"status":401/);
}

await decides(true, "output-available", /^It was approved\.$/);
await decides(false, "output-denied", /^It was denied\.$/);
await resumesAfterAReload();
await resumesAfterACrash();
await isRefused();
console.log("passed");
