dark: false
background: "#fbfaf7"
surface: "#f0eee8"
selection: "#e2e8f6"
border: "#c9c7c0"
text: "#262a33"
muted: "#626877"
accent: "#2456c9"
success: "#1c7238"
warning: "#8f5a00"
error: "#bf2636"
code: "#0b6a7a"
keyword: "#7a3cc0"
added: "#e2f4e4"
removed: "#fce6e6"
ids: ["#0868a3", "#7a3cc0", "#ab4a0c", "#08705f", "#b02a7a", "#566b08",
      "#444fc4", "#7d5a24", "#0b6a7a", "#952fa8", "#2f6f3a", "#9c463f"]
