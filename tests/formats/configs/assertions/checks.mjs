export function mentionsCity(output, { vars }) {
  return output.includes(vars.city);
}
