// A stream handler in Node. It answers each message with its body in upper case.
//   reliq queue set shout --handler 'stream:node examples/stream.js' --in-flight 64
const fs = require("node:fs");
const readline = require("node:readline");

const answers = fs.createWriteStream(null, { fd: 3 });

async function handle({ id, body }) {
  console.log(`message ${id}`); // stdout and stderr go to the history
  if (!body) return { outcome: "dead", fault: "no-text", error: "there is no text to shout" };
  return { outcome: "ok", result: body.toUpperCase() };
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  const failure = (error) => ({ outcome: "fail", fault: `node:${error.name}`, error: error.stack });
  const answer = await handle(message).catch(failure);
  answers.write(JSON.stringify({ receipt: message.receipt, ...answer }) + "\n");
});
