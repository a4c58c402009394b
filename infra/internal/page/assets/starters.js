// Things for a newcomer to say. The demo model takes "slowly" and "call NAME {...}" as orders, and a real one follows too.

/**
 * @param {string} tool
 * @param {object} input
 */
const call = (tool, input) => ["```", `call ${tool} ${JSON.stringify(input)}`, "```"].join("");

export const starters = [
  {
    title: "A slow turn",
    hint: "Press Kill the worker while it runs. Another takes over, and one reply arrives.",
    kind: "takeover",
    text: "What time is it? Go slowly 4s a step.",
  },
  {
    title: "An approval",
    hint: "The turn rests until you decide, with no worker. Colleague is refused in private.",
    kind: "wait",
    text: `Restart checkout, but ask me first. ${call("run_plan", { stages: [{ id: "restart", task: "Restart checkout", gate: true }] })}`,
  },
  {
    title: "A question",
    hint: "The agent asks you to choose. Press a button, or type your own answer.",
    kind: "model",
    text: `Ask me where to deploy. ${call("ask_user", {
      questions: [{ question: "Where should this go?", options: [{ label: "Staging" }, { label: "Production" }] }],
    })}`,
  },
  {
    title: "A plan",
    hint: "Two sub-agents work side by side, and a third waits for both.",
    kind: "tool",
    text: `Find out why checkout is slow. ${call("run_plan", {
      stages: [
        { id: "logs", task: "Read the logs slowly 1s" },
        { id: "metrics", task: "Read the metrics slowly 2s" },
        { id: "summary", task: "Sum up", after: ["logs", "metrics"] },
      ],
    })}`,
  },
];
