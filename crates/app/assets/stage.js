// Shows VRM models, and plays VRMA clips on them. A page that imports it needs the import map.
import { VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import {
  createVRMAnimationClip,
  VRMAnimationLoaderPlugin,
  VRMLookAtQuaternionProxy,
} from "@pixiv/three-vrm-animation";
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/** @typedef {import("@pixiv/three-vrm").VRM} VRM */
/** @typedef {import("@pixiv/three-vrm-animation").VRMAnimation} Clip */
/** @typedef {string | ArrayBuffer} Source A URL, or a file's bytes. */

export const HEIGHT = 1.8;
const FADE_SECONDS = 0.4;
const SPACING = 0.95;
const SECONDS_A_FRAME_WITHOUT_A_GPU = 1 / 12;
/** The heights of a view's middle and of all that it shows, and the width that it gives one model. */
const VIEWS = {
  wide: { middle: 1.2, height: 3, width: 2.2 },
  whole: { middle: 1.02, height: 2.3, width: 1.4 },
  half: { middle: 1.42, height: 1.35, width: 1.3 },
  face: { middle: 1.64, height: 0.5, width: 0.42 },
};

const loader = new GLTFLoader()
  .register((parser) => new VRMLoaderPlugin(parser))
  .register((parser) => new VRMAnimationLoaderPlugin(parser));

/** @type {(source: Source) => Promise<Record<string, any>>} */
const read = async (source) =>
  (await (typeof source === "string" ? loader.loadAsync(source) : loader.parseAsync(source, "")))
    .userData;

/**
 * Any number of actors can play one clip.
 * @type {(source: Source) => Promise<Clip>}
 */
export async function loadClip(source) {
  const clip = (await read(source)).vrmAnimations?.[0];
  if (!clip) throw new Error("that file has no VRM animation");
  return clip;
}

/** @type {(vrm: VRM) => void} */
function standUp(vrm) {
  const { scene, springBoneManager } = vrm;
  VRMUtils.rotateVRM0(vrm);
  scene.updateMatrixWorld(true);
  const { min, max } = new THREE.Box3().setFromObject(scene, true);
  if (!(max.y - min.y > 1e-6)) throw new Error("that model has nothing to show");
  const scale = HEIGHT / (max.y - min.y);
  const hips = vrm.humanoid.getRawBoneNode("hips")?.getWorldPosition(new THREE.Vector3());
  scene.scale.multiplyScalar(scale);
  scene.position.sub(new THREE.Vector3(hips?.x, min.y, hips?.z)).multiplyScalar(scale);
  // Springs are simulated in the world's units.
  for (const { settings } of springBoneManager?.joints ?? []) {
    settings.stiffness *= scale;
    settings.hitRadius *= scale;
  }
  for (const { shape } of springBoneManager?.colliders ?? [])
    if ("radius" in shape) shape.radius = Number(shape.radius) * scale;
  // A skinned mesh's bounds stay where it rested.
  scene.traverse((part) => {
    part.frustumCulled = false;
  });
}

/** @type {() => THREE.Mesh} */
function shadow() {
  const geometry = new THREE.RingGeometry(0, 0.45, 32, 6).rotateX(-Math.PI / 2);
  const { position } = geometry.attributes;
  const colours = Array.from({ length: position.count }, (_, at) => {
    const reach = Math.hypot(position.getX(at), position.getZ(at));
    return [0, 0, 0, 0.3 * (1 - THREE.MathUtils.smoothstep(reach, 0.05, 0.45))];
  });
  geometry.setAttribute("color", new THREE.Float32BufferAttribute(colours.flat(), 4));
  const look = { vertexColors: true, transparent: true, depthWrite: false };
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial(look));
}

/** One model on the stage. */
export class Actor {
  /** Its place, which the stage sets. */
  root = new THREE.Group();
  /** @type {Record<string, number>} Expressions' weights, in place of those that its clip gives. */
  face = {};
  /** While it is paused, it moves only when it is sent to a time. */
  isPaused = false;
  /** @type {{ action: THREE.AnimationAction, from: number }[]} The last is fading in. */
  #layers = [];
  #fade = { done: 0, seconds: 0 };
  #shadow = shadow();
  #mixer;
  #redraw;

  /**
   * @param {VRM} vrm
   * @param {() => void} redraw
   */
  constructor(vrm, redraw) {
    this.vrm = vrm;
    this.#redraw = redraw;
    standUp(vrm);
    if (vrm.lookAt) {
      const gaze = new VRMLookAtQuaternionProxy(vrm.lookAt);
      gaze.name = "gaze";
      vrm.scene.add(gaze);
    }
    this.#mixer = new THREE.AnimationMixer(vrm.scene);
    this.root.add(vrm.scene, this.#shadow);
  }

  /**
   * Fades to a clip from whatever it is doing. One that does not loop holds its last frame.
   * @param {Clip} clip
   * @param {{ loops?: boolean, fade?: number }} [manner]
   * @returns {void}
   */
  play(clip, { loops = false, fade = FADE_SECONDS } = {}) {
    const action = this.#mixer.clipAction(createVRMAnimationClip(clip, this.vrm));
    action.setLoop(loops && clip.duration > 0 ? THREE.LoopRepeat : THREE.LoopOnce, Infinity);
    action.clampWhenFinished = true;
    for (const layer of this.#layers) layer.from = layer.action.weight;
    this.#fade = { done: 0, seconds: this.#layers.length && !this.isPaused ? fade : 0 };
    this.#layers.push({ action: action.setEffectiveWeight(0).play(), from: 0 });
    this.#redraw();
  }

  /** Seconds into the last clip that it was given. */
  get time() {
    return this.#layers.at(-1)?.action.time ?? 0;
  }

  set time(seconds) {
    const action = this.#layers.at(-1)?.action;
    if (action) Object.assign(action, { time: seconds, paused: false });
    this.#redraw();
  }

  /** How much each clip counts, the newest last. */
  get weights() {
    return this.#layers.map(({ action }) => action.weight);
  }

  get isMoving() {
    return !this.isPaused && this.#layers.length > 0;
  }

  /**
   * The weights always sum to one: what they lacked would be filled with the T-pose.
   * @type {(seconds: number) => void}
   */
  #blend(seconds) {
    this.#fade.done += seconds;
    const share = THREE.MathUtils.smoothstep(this.#fade.done + 1e-9, 0, this.#fade.seconds);
    for (const { action, from } of this.#layers) action.weight = from * (1 - share);
    const newest = this.#layers.at(-1);
    if (newest) newest.action.weight = share;
    if (share === 1)
      for (const { action } of this.#layers.splice(0, this.#layers.length - 1))
        this.#mixer.uncacheClip(action.stop().getClip());
  }

  /** @type {(seconds: number) => void} */
  update(seconds) {
    const { vrm } = this;
    const passed = this.isPaused ? 0 : seconds;
    this.#blend(seconds);
    this.#mixer.update(passed);
    // The mixer writes a value only when it changes, so its own are put back afterwards.
    const faces = vrm.expressionManager;
    const own = Object.keys(this.face).map((name) => ({ name, was: faces?.getValue(name) ?? 0 }));
    for (const { name } of own) faces?.setValue(name, this.face[name]);
    vrm.update(Math.min(passed, 0.05));
    for (const { name, was } of own) faces?.setValue(name, was);
    const hips = this.root.worldToLocal(this.place("hips"));
    this.#shadow.position.set(hips.x, 0.001, hips.z);
  }

  /** @type {(bone: import("@pixiv/three-vrm").VRMHumanBoneName) => THREE.Vector3} */
  place(bone) {
    const node = this.vrm.humanoid.getRawBoneNode(bone) ?? this.root;
    return node.getWorldPosition(new THREE.Vector3());
  }
}

/** It draws only while its canvas is in sight, and something moves. CSS gives the canvas its size. */
export class Stage {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(26, 1, 0.2, 60);
  /** @type {Actor[]} From left to right. */
  actors = [];
  /** @type {(seconds: number) => void} Called before each frame. */
  onFrame = () => {};
  /** @type {keyof typeof VIEWS} */
  #view = "whole";
  #isStale = true;
  #isInSight = true;
  #drawnAt = 0;
  #controls;

  /**
   * Throws if the browser has no WebGL.
   * @param {HTMLCanvasElement} canvas
   */
  constructor(canvas) {
    const renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    const sun = new THREE.DirectionalLight(0xfffaf2, 2.3);
    sun.position.set(0.9, 1.3, 2);
    this.scene.add(sun, new THREE.AmbientLight(0xf2f5ff, 0.8));
    this.#controls = new OrbitControls(this.camera, canvas);
    Object.assign(this.#controls, { minDistance: 0.6, maxDistance: 20, maxPolarAngle: 1.75 });
    this.#controls.addEventListener("change", this.redraw);
    new ResizeObserver(() => {
      const { clientWidth: width, clientHeight: height } = canvas;
      if (!width || !height) return;
      renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
      this.camera.aspect = width / height;
      this.frame(this.#view);
      renderer.render(this.scene, this.camera);
    }).observe(canvas);
    new IntersectionObserver((changes) => {
      this.#isInSight = changes.at(-1)?.isIntersecting ?? true;
    }).observe(canvas);
    const gl = renderer.getContext();
    const name = gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL;
    const hasNoGpu = name && /swiftshader|llvmpipe/i.test(gl.getParameter(name));
    renderer.setAnimationLoop((now) => {
      const seconds = (now - this.#drawnAt) / 1000;
      if (hasNoGpu && seconds < SECONDS_A_FRAME_WITHOUT_A_GPU) return;
      this.#drawnAt = now;
      if (!this.#isInSight || !(this.#isStale || this.actors.some((it) => it.isMoving))) return;
      this.#isStale = false;
      const step = Math.min(seconds, 0.25);
      this.onFrame(step);
      for (const actor of this.actors) actor.update(step);
      renderer.render(this.scene, this.camera);
    });
  }

  redraw = () => {
    this.#isStale = true;
  };

  /**
   * A model that is 1.8 units tall, on the floor and facing the camera. It is seen once it is shown.
   * @type {(source: Source) => Promise<Actor>}
   */
  async load(source) {
    const { vrm } = await read(source);
    if (!vrm) throw new Error("that file is not a VRM model");
    VRMUtils.removeUnnecessaryVertices(vrm.scene);
    VRMUtils.combineSkeletons(vrm.scene);
    return new Actor(vrm, this.redraw);
  }

  /**
   * Lines these up. Any other that was shown is gone for good.
   * @type {(actors: Actor[]) => void}
   */
  show(actors) {
    for (const { root } of this.actors.filter((actor) => !actors.includes(actor)))
      VRMUtils.deepDispose(root.removeFromParent());
    const isAsMany = actors.length === this.actors.length;
    this.actors = [...actors];
    for (const [place, actor] of actors.entries()) {
      actor.root.position.x = (place - (actors.length - 1) / 2) * SPACING;
      this.scene.add(actor.root);
      actor.root.updateMatrixWorld(true);
      actor.vrm.springBoneManager?.reset();
    }
    if (isAsMany) this.redraw();
    else this.frame(this.#view);
  }

  /**
   * Puts the camera in front, where it sees that much of every actor.
   * @type {(view: keyof typeof VIEWS) => void}
   */
  frame(view) {
    this.#view = view;
    const { middle, height, width } = VIEWS[view];
    const across = width + Math.max(this.actors.length - 1, 0) * SPACING;
    const slope = 2 * Math.tan(THREE.MathUtils.degToRad(this.camera.fov / 2));
    const distance = Math.max(height, across / this.camera.aspect) / slope;
    this.#controls.target.set(0, middle, 0);
    this.camera.position.set(0, THREE.MathUtils.lerp(middle, 1.62, 0.7), distance);
    this.camera.updateProjectionMatrix();
    this.#controls.update();
    this.redraw();
  }
}
