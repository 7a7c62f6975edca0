import type { GameInput } from "colyseus-netcode";
import { part } from "../../web/dom.js";
import { watchKeys } from "../../web/keys.js";
import { type Game, MAX_PITCH } from "../game.js";
import { WEAPONS, type Weapon } from "../weapons.js";

const RADIANS_PER_PIXEL = 0.0022;

/** The mouse, under pointer lock, and the keyboard. */
export class Controls {
  yaw = 0;
  pitch = 0;
  weapon: Weapon = "rifle";
  private isHeld = false;
  private wasClicked = false;
  private readonly readKeys = watchKeys();

  constructor(canvas: HTMLCanvasElement) {
    const isLocked = () => document.pointerLockElement === canvas;
    // Browsers refuse the lock for a moment after Esc. The menu then stays, for another click.
    const lock = () => isLocked() || canvas.requestPointerLock()?.catch(() => {});
    canvas.onclick = lock;
    part("play").onclick = lock;
    document.addEventListener("pointerlockchange", () => {
      part("menu").hidden = isLocked();
      this.isHeld &&= isLocked();
    });
    addEventListener("mousemove", ({ movementX, movementY }) => {
      if (!isLocked()) return;
      this.yaw -= movementX * RADIANS_PER_PIXEL;
      this.pitch = Math.max(-MAX_PITCH, Math.min(MAX_PITCH, this.pitch - movementY * RADIANS_PER_PIXEL));
    });
    addEventListener("mousedown", ({ button }) => {
      if (isLocked() && button === 0) this.isHeld = this.wasClicked = true;
    });
    addEventListener("mouseup", ({ button }) => {
      if (button === 0) this.isHeld = false;
    });
  }

  read(): GameInput<Game> {
    const key = this.readKeys();
    // A click may be over before the next render frame.
    const fire = this.isHeld || this.wasClicked;
    this.wasClicked = false;
    this.weapon = WEAPONS.find((_, index) => key(`Digit${index + 1}`)) ?? this.weapon;
    return {
      forward: key("KeyW", "ArrowUp") - key("KeyS", "ArrowDown"),
      strafe: key("KeyD", "ArrowRight") - key("KeyA", "ArrowLeft"),
      jump: key("Space") > 0,
      crouch: key("KeyC", "ShiftLeft") > 0,
      yaw: this.yaw,
      pitch: this.pitch,
      weapon: this.weapon,
      fire,
      reload: key("KeyR") > 0,
    };
  }
}
