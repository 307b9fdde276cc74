// A service with a bounded cache, and much garbage: service.js SEED LEAK_BYTES_PER_S.
let seed = Number(process.argv[2]) + 1;
const leakBytes = Math.floor(Number(process.argv[3]) / 10);
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const block = (bytes) => new Array(bytes >> 3).fill(0.5);
const cache = new Map();
const leaked = [];
let tick = 0;

setInterval(() => {
  for (let i = 0; i < 40; i++) {
    const request = { body: block(1000 + below(20000)), tags: JSON.stringify([tick, i]) };
    cache.set(below(4000), request.body.slice());
  }
  if (leakBytes) leaked.push(block(leakBytes));
  if (tick++ % 10 === 0) console.log("served");
}, 100);
