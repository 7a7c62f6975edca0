import type { Vec3 } from "colyseus-netcode";
import * as three from "three";

// Every box shares one geometry, so a model can be dropped without disposing of anything but its own materials.
const CUBE = new three.BoxGeometry();

export const matte = (color: three.ColorRepresentation) => new three.MeshLambertMaterial({ color });
export const glowing = (color: three.ColorRepresentation) => new three.MeshBasicMaterial({ color });
export const teamColor = (hue: number, lightness = 0.56) => new three.Color(`hsl(${hue}, 90%, ${lightness * 100}%)`);

export function cuboid(material: three.Material, size: Readonly<Vec3>, at: Readonly<Vec3>): three.Mesh {
  const mesh = new three.Mesh(CUBE, material);
  mesh.scale.set(...size);
  mesh.position.set(...at);
  return mesh;
}

export function group(...children: three.Object3D[]): three.Group {
  const made = new three.Group();
  for (const child of children) made.add(child);
  return made;
}

/** A texture painted in code, so that the game fetches nothing. */
export function paint(width: number, height: number, draw: (pen: CanvasRenderingContext2D) => void): three.Texture {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  if (pen) draw(pen);
  const texture = new three.CanvasTexture(canvas);
  texture.colorSpace = three.SRGBColorSpace;
  return texture;
}

/** A white spot that fades to its edge, for glows and soft shadows. */
const SPOT = paint(64, 64, (pen) => {
  const fade = pen.createRadialGradient(32, 32, 0, 32, 32, 32);
  fade.addColorStop(0.15, "#fff");
  fade.addColorStop(0.5, "#fff6");
  fade.addColorStop(1, "#fff0");
  pen.fillStyle = fade;
  pen.fillRect(0, 0, 64, 64);
});

export function glow(color: three.ColorRepresentation, size: number): three.Sprite {
  const settings = { color, map: SPOT, blending: three.AdditiveBlending, depthWrite: false, fog: false };
  const sprite = new three.Sprite(new three.SpriteMaterial(settings));
  sprite.scale.setScalar(size);
  return sprite;
}

const DISC = new three.PlaneGeometry().rotateX(-Math.PI / 2);
const SHADE = new three.MeshBasicMaterial({
  map: SPOT,
  color: "#151233",
  transparent: true,
  opacity: 0.6,
  depthWrite: false,
});

/** For things that move, which cast no real shadow. */
export function softShadow(size: number): three.Mesh {
  const shadow = new three.Mesh(DISC, SHADE);
  shadow.scale.setScalar(size);
  return shadow;
}
