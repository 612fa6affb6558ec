// Lays out the jobs that are shown as a tree of rings around the resume.

/**
 * `parent` is a place among the jobs, and `heat` is the pay, from 0 to 1.
 * @typedef {{id: string, parent: number | null, title: string, about: string, isRemote: boolean,
 *   heat: number | null, reasons: string[], gaps: string[]}} Job
 */
/**
 * The root has no job.
 * @typedef {{job?: Job, parent?: Branch, children: Branch[], depth: number, size: number,
 *   from: number, x: number, y: number}} Branch
 */

const LEAST_RING = 70;
/** Of a ring, what one job needs. */
const ROOM = 24;

/**
 * A job whose parent is hidden hangs from its nearest ancestor that is not.
 * @param {Job[]} jobs parents first
 * @param {(job: Job) => boolean} isShown
 * @returns {Branch[]} the root first, and parents before their children
 */
export function grow(jobs, isShown) {
  /** @type {(depth: number) => Branch} */
  const bud = (depth) => ({ children: [], depth, size: 0, from: 0, x: 0, y: 0 });
  const all = [bud(0)];
  /** For each job, itself or what stands in for it. @type {Branch[]} */
  const anchors = [];
  for (const job of jobs) {
    const parent = job.parent === null ? all[0] : anchors[job.parent];
    const branch = isShown(job) ? { ...bud(parent.depth + 1), job, parent } : parent;
    anchors.push(branch);
    if (branch === parent) continue;
    parent.children.push(branch);
    all.push(branch);
  }
  for (const branch of all.toReversed()) {
    branch.size ||= 1;
    if (branch.parent) branch.parent.size += branch.size;
  }
  place(all);
  return all;
}

/** Each branch has a share of the circle for each of its leaves. @param {Branch[]} all */
function place(all) {
  const [leaves, deepest] = [all[0].size, Math.max(1, ...all.map(({ depth }) => depth))];
  const outermost = Math.max(LEAST_RING * deepest, (ROOM * leaves) / Math.PI);
  for (const branch of all) {
    const angle = (2 * Math.PI * (branch.from + branch.size / 2)) / leaves;
    // Rings come closer further out, which leaves the inner ones room for their many leaves.
    const radius = outermost * Math.sqrt(branch.depth / deepest);
    [branch.x, branch.y] = [radius * Math.sin(angle), -radius * Math.cos(angle)];
    let { from } = branch;
    for (const child of branch.children) [child.from, from] = [from, from + child.size];
  }
}
