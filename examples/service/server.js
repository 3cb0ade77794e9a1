import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { messages } from "./prompt.js";

const openai = new OpenAI();

async function classify({ review }) {
  const reply = await openai.chat.completions.create({
    model: "smollm2:360m",
    temperature: 0.8,
    max_tokens: 3,
    messages: messages(review),
  });
  const { model, usage, system_fingerprint: fingerprint } = reply;
  return { sentiment: reply.choices[0].message.content, model, fingerprint, usage };
}

// The gate retries a 429 or a 503. Any other error is a failed answer.
function statusOf(error) {
  if (error instanceof OpenAI.APIConnectionError || error.status >= 500) return 503;
  return error.status === 429 ? 429 : 500;
}

createServer(async (request, response) => {
  const [status, body] = await json(request)
    .then(classify)
    .then((result) => [200, result])
    .catch((error) => [statusOf(error), { error: error.message }]);
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
