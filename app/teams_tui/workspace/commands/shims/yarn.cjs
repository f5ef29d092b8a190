// Yarn 1 stops at an .npmrc that exists but cannot be read, and looks for one in every folder above the project.
// Landlock and Seatbelt cannot make a file look absent, so this does, for Yarn alone.
if (/yarn[^/]*$/.test(process.argv[1] || "")) {
  const fs = require("fs");
  const exists = fs.exists;
  fs.exists = (path, answer) => {
    if (!/\.(npm|yarn)rc$/.test(String(path))) return exists(path, answer);
    fs.readFile(path, (error) => answer(!error));
  };
}
