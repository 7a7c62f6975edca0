import type { Line, Walls } from "colyseus-netcode";
import * as THREE from "three";
import { MeshBVH } from "three-mesh-bvh";

/** Makes walls of every mesh under `level`, such as a glTF's scene. Call it in the room and on the client. */
export function meshWalls(level: THREE.Object3D): Pick<Walls, "cast" | "crossings"> {
  const positions: number[] = [];
  const owners: { mesh: THREE.Mesh; material: string }[] = [];
  level.updateWorldMatrix(true, true);
  level.traverse((mesh) => {
    if (!(mesh instanceof THREE.Mesh)) return;
    const owner = { mesh, material: [mesh.material].flat()[0].name };
    const { index, attributes } = mesh.geometry as THREE.BufferGeometry;
    // A mirrored mesh has its triangles inside out.
    const corners = mesh.matrixWorld.determinant() < 0 ? [0, 2, 1] : [0, 1, 2];
    for (let first = 0; first < (index ?? attributes.position).count; first += 3) {
      for (const corner of corners) {
        const vertex = mesh.getVertexPosition(index ? index.getX(first + corner) : first + corner, new THREE.Vector3());
        positions.push(...mesh.localToWorld(vertex));
        owners.push(owner);
      }
    }
  });
  const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(positions, 3));
  const tree = new MeshBVH(geometry);
  const rayOf = ({ origin, direction }: Line) =>
    new THREE.Ray(new THREE.Vector3(...origin), new THREE.Vector3(...direction));

  return {
    cast(line) {
      const hit = tree.raycastFirst(rayOf(line), THREE.DoubleSide, 0, line.range);
      return hit?.face && { distance: hit.distance, normal: hit.face.normal, material: owners[hit.face.a].material };
    },
    crossings(line) {
      const ray = rayOf(line);
      const walls = [];
      const last = new Map<THREE.Mesh, { distance: number; thickness: number; isOpen: boolean }>();
      // Past the range too, because a wall's far side may lie there.
      for (const { distance, face } of tree.raycast(ray, THREE.DoubleSide).sort((a, b) => a.distance - b.distance)) {
        if (!face) continue;
        const { mesh, material } = owners[face.a];
        const isEntry = face.normal.dot(ray.direction) < 0;
        let wall = last.get(mesh);
        // A way out with no way in means that the ray started inside. A ray through an edge meets one face twice.
        if (isEntry ? !wall?.isOpen : !wall) {
          const entry = { distance: isEntry ? distance : 0, normal: face.normal, material, thickness: 0, isOpen: true };
          walls.push(entry);
          last.set(mesh, (wall = entry));
        }
        if (wall && !isEntry) Object.assign(wall, { thickness: distance - wall.distance, isOpen: false });
      }
      return walls;
    },
  };
}
