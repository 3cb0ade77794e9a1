const EXAMPLES = [
  ["The lamp is bright and looks lovely.", "positive"],
  ["The handle snapped off in a week.", "negative"],
  ["Rude staff and cold soup.", "negative"],
  ["A charming film that I would watch again.", "positive"],
];

const ask = (review) => ({ role: "user", content: `Review: ${review}` });
const turns = ([review, label]) => [ask(review), { role: "assistant", content: label }];

export function messages(review) {
  return [
    { role: "system", content: "Say whether the review is positive or negative. Answer with one word." },
    ...EXAMPLES.flatMap(turns),
    ask(review),
  ];
}
