/** Draws as clients without netcode do: `delayMs` behind, between patches that are dated by their arrival. */
export function bufferPatches(room, read, delayMs) {
  const samples = [];
  room.onStateChange((state) => {
    const values = read(state);
    if (values && samples.push({ atMs: performance.now(), values }) > 64) samples.shift();
  });
  return (nowMs = performance.now()) => {
    const next = samples.findIndex(({ atMs }) => atMs > nowMs - delayMs);
    if (next <= 0) return samples.at(next)?.values;
    const [from, to] = [samples[next - 1], samples[next]];
    const share = (nowMs - delayMs - from.atMs) / (to.atMs - from.atMs);
    const blend = (name) => from.values[name] + (to.values[name] - from.values[name]) * share;
    return Object.fromEntries(Object.keys(to.values).map((name) => [name, blend(name)]));
  };
}
