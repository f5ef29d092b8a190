dark: true
background: "#14161d"
surface: "#1d202a"
selection: "#2a3044"
border: "#383e52"
text: "#d5d9e5"
muted: "#8690a8"
accent: "#82aaff"
success: "#8fd19e"
warning: "#f0c674"
error: "#f7858f"
code: "#8bd5e0"
keyword: "#c9a5f7"
added: "#182c24"
removed: "#341e26"
ids: ["#7dcfff", "#c9a5f7", "#ffab7a", "#6fd6c0", "#f59fd0", "#c3dd7c",
      "#9fb0ff", "#e6c99a", "#5fc9d8", "#dfa0ee", "#a5d6a7", "#f2b5ad"]
