// OpenCode reports usage only at the end of a prompt. This reports it before each request, and asks whether to go on.
export const TeamsTui = async () => {
  const steps = new Map();
  return {
    async event({ event }) {
      const part = event.properties?.part;
      if (event.type === "message.part.updated" && part.type === "step-finish") steps.set(part.id, part);
    },
    async "chat.params"() {
      const body = JSON.stringify({ steps: [...steps.values()] });
      steps.clear();
      const headers = { Authorization: `Bearer ${process.env.TEAMS_TUI_TOKEN}` };
      const response = await fetch(process.env.TEAMS_TUI_HOOK, { method: "POST", headers, body });
      if (!(await response.json()).continue) throw new Error("teams-tui allows no further request.");
    },
  };
};
