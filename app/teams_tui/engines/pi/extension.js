// Gives Pi the tools of teams-tui. In RPC mode a dialog is a request to the parent, so it carries each call.
import { readFileSync } from "node:fs";

export default function (pi) {
  for (const spec of JSON.parse(readFileSync(process.env.TEAMS_TUI_TOOLS, "utf8"))) {
    pi.registerTool({
      ...spec,
      label: spec.name,
      promptSnippet: spec.description.split("\n")[0],
      async execute(id, args, signal, onUpdate, ctx) {
        const call = { id, name: spec.name, arguments: JSON.stringify(args) };
        const reply = JSON.parse(await ctx.ui.input("teams-tui call", JSON.stringify(call)));
        if (!reply.ok && !reply.ran) throw new Error(reply.text);
        const content = [{ type: "text", text: reply.text }, ...reply.images];
        return { content, details: {}, terminate: reply.endsTurn };
      },
    });
  }
  pi.on("turn_end", async (event, ctx) => {
    if (event.toolResults.length && !(await ctx.ui.confirm("teams-tui next input", ""))) ctx.abort();
  });
}
