import { capsule, type Hitbox, posed } from "colyseus-netcode";
import * as THREE from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

type Model = { scene: THREE.Object3D; animations: THREE.AnimationClip[] };

/** Track these as `fields: { clip: "hold", phase: { loop: 1 } }`. */
type Animated = { clip: string; phase: number };

/** A capsule from one bone to another. */
type Limb = { from: string; to: string; radius: number; priority?: number };

/** Makes a copy of a loaded glTF, and a function that poses it. The same fields always give the same pose. */
export function puppet({ scene, animations }: Model) {
  const root = clone(scene);
  const mixer = new THREE.AnimationMixer(root);
  let playing: THREE.AnimationAction | undefined;
  function pose({ clip, phase }: Animated) {
    const found = animations.find(({ name }) => name === clip);
    const action = found && mixer.clipAction(found);
    // Stopping a clip puts back the bones that the next one does not move.
    if (action !== playing) playing?.stop();
    playing = action?.play();
    mixer.setTime(phase * (found?.duration ?? 0));
  }
  return { root, pose };
}

/** Hitboxes that follow the skeleton. No limb may get farther than `reach` from the entity's position. */
export function skeletonHitboxes<Name extends string>(model: Model, reach: number, limbs: Record<Name, Limb>) {
  const { root, pose } = puppet(model);
  const bone = (name: string) => {
    const found = root.getObjectByName(name);
    if (!found) throw new Error(`The model has no bone "${name}".`);
    return found;
  };
  const parts = Object.entries<Limb>(limbs).map(([name, limb]) => ({
    name,
    limb,
    ends: [bone(limb.from), bone(limb.to)],
  }));
  return posed({ reach }, (entity: Animated) => {
    pose(entity);
    const hitboxes: Record<string, Hitbox> = {};
    for (const { name, limb, ends } of parts) {
      const [from, to] = ends.map((end) => end.getWorldPosition(new THREE.Vector3()));
      hitboxes[name] = capsule({ ...limb, from, to });
    }
    return hitboxes as Record<Name, Hitbox>;
  });
}
