import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const WIDTHS = { SCALAR: 1, VEC3: 3, VEC4: 4, MAT4: 16 };
const COMPONENTS = new Map([
  [Float32Array, 5126],
  [Uint16Array, 5123],
]);

/** Writes a binary glTF, and loads it as a game would. `describe` is given a function that adds an accessor. */
export function loadGlb(describe) {
  const [chunks, bufferViews, accessors] = [[], [], []];
  const accessor = (type, values, Kind = Float32Array) => {
    const bytes = padded(Buffer.from(new Kind(values).buffer), 0);
    const width = WIDTHS[type];
    const bound = (pick) =>
      Array.from({ length: width }, (_, k) => pick(...[...values].filter((_, i) => i % width === k)));
    const bufferView =
      bufferViews.push({ buffer: 0, byteOffset: Buffer.concat(chunks).length, byteLength: bytes.length }) - 1;
    chunks.push(bytes);
    const bounds = { min: bound(Math.min), max: bound(Math.max) };
    return (
      accessors.push({
        bufferView,
        type,
        componentType: COMPONENTS.get(Kind),
        count: values.length / width,
        ...bounds,
      }) - 1
    );
  };
  const content = describe(accessor);
  const binary = Buffer.concat(chunks);
  const buffers = [{ byteLength: binary.length }];
  const document = { asset: { version: "2.0" }, scene: 0, ...content, bufferViews, accessors, buffers };
  const json = padded(Buffer.from(JSON.stringify(document)), 32);
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const file = Buffer.concat([
    words(0x46546c67, 2, 28 + json.length + binary.length, json.length, 0x4e4f534a),
    json,
    words(binary.length, 0x004e4942),
    binary,
  ]);
  return new GLTFLoader().parseAsync(new Uint8Array(file).buffer, "");
}

const padded = (bytes, filler) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3, filler)]);
