// `Math.random` follows from the run's seed. `crypto` is real, and what it gives is logged.

const generator = new Uint32Array(4);
/** What the recording drew and this realm has not yet. */
let loggedEntropy = new Uint8Array();
/** @type {Uint8Array[]} */
let unreportedEntropy = [];

function seedRandomness() {
  const text = `${config.seed}/${realm.name}`;
  generator.set([0x9e3779b9, 0x243f6a88, 0xb7e15162, 1]);
  for (let i = 0; i < text.length + 16; i++) {
    generator[0] ^= text.charCodeAt(i) || 0;
    nextWord();
  }
  loggedEntropy = fromBase64(config.entropy[realm.name] ?? '');
}

/** The sfc32 generator. */
function nextWord() {
  const word = (generator[0] + generator[1] + generator[3]++) >>> 0;
  generator[0] = generator[1] ^ (generator[1] >>> 9);
  generator[1] = generator[2] + (generator[2] << 3);
  generator[2] = ((generator[2] << 21) | (generator[2] >>> 11)) + word;
  return word;
}

/** Overwrites fresh random bytes with the logged ones, as far as those go, and logs the result. @param {Uint8Array} bytes */
function accountFor(bytes) {
  if (realm.isUnloading) return fillFromSeed(bytes);
  bytes.set(loggedEntropy.subarray(0, bytes.length));
  loggedEntropy = loggedEntropy.subarray(bytes.length);
  if (unreportedEntropy.push(bytes.slice()) === 1) microtask(reportEntropy);
  return bytes;
}

/** What cannot be logged must follow from the seed. @param {Uint8Array} bytes */
function fillFromSeed(bytes) {
  bytes.set(bytes.map(nextWord));
  return bytes;
}

function reportEntropy() {
  const bytes = Uint8Array.from(unreportedEntropy.flatMap((drawn) => [...drawn]));
  unreportedEntropy = [];
  report({ type: 'entropy', bytes: toBase64(bytes) });
}

function ownRandomness() {
  wrapMethod(Math, 'random', () => ((nextWord() >>> 5) * 2 ** 26 + (nextWord() >>> 6)) / 2 ** 53);
  wrapMethod(Crypto.prototype, 'getRandomValues', (call, args) => {
    accountFor(bytesOf(call(...args)));
    return args[0];
  });
  wrapMethod(Crypto.prototype, 'randomUUID', (call) => {
    const fresh = /** @type {any} */ (Uint8Array).fromHex(call().replaceAll('-', ''));
    accountFor(fresh);
    // The version and variant.
    [fresh[6], fresh[8]] = [(fresh[6] & 0x0f) | 0x40, (fresh[8] & 0x3f) | 0x80];
    return fresh.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  });
  wrapMethod(scope.SubtleCrypto?.prototype, 'generateKey', (call, args) => {
    uncontrolled('keys from crypto.subtle.generateKey');
    return call(...args);
  });
}
