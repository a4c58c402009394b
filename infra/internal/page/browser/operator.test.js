// A model that writes Markdown, costs money and fails, and the console of its stack.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { address, figure, inspect, open, phone, press, say } from "./rig.js";

const priced = address("PRICED_URL");

test("Markdown is drawn, HTML stays text, and the cost is shown", async (t) => {
  const { page, chat, list, timeline } = await open(t, priced);
  const typed = `<img src=/x onerror=alert(0)> in Markdown ${"w".repeat(200)}`;
  await say(page, typed);
  await timeline.getByText("It answered.").waitFor();
  await chat.getByRole("cell", { name: "east" }).waitFor();
  assert.deepEqual(await chat.locator("ol li").allInnerTexts(), ["Roll back", "Watch"]);
  await chat.getByText(typed).waitFor();
  await chat.getByText("<img src=/x onerror=alert(1)> <script>alert(2)</script> press").waitFor();
  await list.getByText("<img src=/x onerror=alert(0)>").waitFor();
  await timeline.locator(".bar.post").click();
  await timeline.locator("details[open] pre", { hasText: "<script>alert(2)</script>" }).waitFor();

  assert.equal(await page.locator("main :is(img, script)").count(), 0);
  const links = await chat.getByRole("link").evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  assert.deepEqual(links, ["https://runbook.test/a", "https://images.test/a.png"]);
  assert.deepEqual([await figure(page, "Tokens"), await figure(page, "Cost")], ["1,200", "$0.0060"]);
  await inspect(page, "markdown");
});

test("the chart fits a phone, however long the work took", async (t) => {
  const { page } = await open(t, priced);
  await page.setViewportSize(phone);
  await page.getByRole("navigation").getByRole("button", { name: "Timeline" }).click();
  const tooWide = await page.evaluate(async (path) => {
    const chart = (await import(path)).newChart(() => {});
    const pane = document.querySelector("#timeline") ?? document.body;
    pane.replaceChildren(chart.element);
    const lengths = Array.from({ length: 1500 }, (_, i) => Math.round(20 * 1.01 ** i));
    return lengths.filter((end) => {
      chart.draw([{ key: "1", kind: "slice", label: "", title: "", outcome: "", start: 0, end }]);
      const edge = pane.getBoundingClientRect().right;
      return [...pane.querySelectorAll(".tick")].some((tick) => tick.getBoundingClientRect().left + tick.scrollWidth > edge);
    });
  }, "/page/assets/chart.js");
  assert.deepEqual(tooWide, []);
});

test("the console shows a failure and resumes it, then denies and approves", async (t) => {
  const local = await open(t, priced);
  await say(local.page, 'We are out of quota. call current_time {"timezone": "UTC\u202e"} call current_time {}');
  await local.list.getByRole("link", { name: "Blocked" }).waitFor();

  const { page, chat, list, timeline } = await open(t, address("CONSOLE_URL"));
  await list.getByRole("link", { name: "Blocked" }).click();
  await timeline.locator(".callout", { hasText: "quota_limited" }).waitFor();
  assert.doesNotMatch(page.url(), /key=/);
  assert.deepEqual([await chat.count(), await page.getByRole("button", { name: "Kill" }).count()], [0, 0]);
  await inspect(page, "console");

  await press(timeline, "Resume");
  await timeline.locator(".callout pre", { hasText: String.raw`UTC\u202e` }).waitFor();
  await timeline.getByLabel("Reason to deny").fill("Not that zone");
  await press(timeline, "Deny");
  await timeline.locator(".callout pre", { hasText: "{}" }).waitFor();
  await press(timeline, "Approve");
  await local.chat.getByText(/current_time returned: denied by arn:aws:sts.*Not that zone/).waitFor();
  await local.chat.getByText(/Approved by arn:aws:sts/).waitFor();

  const [, channel, ts = ""] = new URL(page.url()).hash.split(":");
  const wanted = list.getByRole("textbox");
  await wanted.fill("nonsense");
  await wanted.press("Enter");
  await page.getByRole("status").getByText("is neither a conversation's id").waitFor();
  await list.getByRole("link").last().click();
  await wanted.fill(`https://example.slack.com/archives/${channel}/p${ts.replace(".", "")}`);
  await wanted.press("Enter");
  await timeline.locator("summary", { hasText: "Turn 1 resumed" }).waitFor();
});

test("the console shows nothing without its key", async (t) => {
  const { page, list } = await open(t, new URL(address("CONSOLE_URL")).origin);
  await page.getByRole("alert").getByText("with its key").waitFor();
  assert.equal(await list.getByRole("link").count(), 0);
});

test("a page on another port can neither read, drive nor frame it", async (t) => {
  const other = createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<link rel=icon href=data:,>"));
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (other.address());
  const { page } = await open(t, `http://127.0.0.1:${port}/`);
  await page.unrouteAll();
  page.removeAllListeners("console");
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");

  for (const [path, method] of /** @type {const} */ ([["conversations", "GET"], ["kill", "POST"]])) {
    /** @type {Promise<number>} The status on the wire, which the browser keeps from the script. */
    const status = new Promise((resolve) => devtools.once("Network.responseReceivedExtraInfo", (e) => resolve(e.statusCode)));
    await assert.rejects(page.evaluate(({ url, method }) => fetch(url, { method }), { url: `${priced}/page/api/${path}`, method }));
    assert.equal(await status, 403);
  }
  await page.evaluate((src) => new Promise((onload) => document.body.append(Object.assign(document.createElement("iframe"), { src, onload }))), priced);
  assert.equal(await page.frameLocator("iframe").getByText("Kill the worker").count(), 0);
});
