import * as three from "three";
import { glow, group, paint } from "./meshes.js";

const HAZE = "#ffc49b";
const SUN = new three.Vector3(-0.74, 0.55, 0.38);

/** An evening sky, far hills, and the light that they cast. */
export function addSky(scene: three.Scene): void {
  const map = paint(1, 256, (pen) => {
    const fade = pen.createLinearGradient(0, 0, 0, 256);
    const stops = { 0: "#1b2670", 0.24: "#3d55b8", 0.36: "#9a7fd1", 0.43: "#f79bb0", 0.49: HAZE };
    for (const [at, color] of Object.entries(stops)) fade.addColorStop(Number(at), color);
    pen.fillStyle = fade;
    pen.fillRect(0, 0, 1, 256);
  });
  const dome = new three.Mesh(
    new three.SphereGeometry(280, 16, 16),
    new three.MeshBasicMaterial({ map, side: three.BackSide, fog: false }),
  );
  const disc = group(glow("#ff9d5c", 130), glow("#fff3d6", 40));
  disc.position.copy(SUN).multiplyScalar(230);

  const rock = new three.MeshLambertMaterial({ color: "#6f5aa8", flatShading: true });
  const hills = Array.from({ length: 26 }, (_, k) => {
    const [height, distance] = [26 + ((k * 37) % 29), 120 + ((k * 53) % 70)];
    const hill = new three.Mesh(new three.ConeGeometry(height * 1.1, height, 5), rock);
    hill.position.set(Math.cos(k * 2.4) * distance, height / 2 - 4, Math.sin(k * 2.4) * distance);
    hill.rotation.y = k;
    return hill;
  });

  const sun = new three.DirectionalLight("#ffe3b8", 2.7);
  sun.position.copy(SUN).multiplyScalar(40);
  sun.castShadow = true;
  sun.shadow.mapSize.set(2048, 2048);
  sun.shadow.normalBias = 0.05;
  Object.assign(sun.shadow.camera, { left: -28, right: 28, top: 20, bottom: -20, far: 80 });

  scene.fog = new three.Fog(HAZE, 30, 330);
  scene.add(dome, disc, ...hills, sun, new three.HemisphereLight("#c3cbff", "#ecc9b8", 2.15));
}
