/** Returns a function that throws `subject: problem.` unless a condition holds. */
export const checker = (subject: string) => (holds: boolean, problem: string) => {
  if (!holds) throw new Error(`${subject}: ${problem}.`);
};

/** Every name of an options type. As an object, so that the compiler notices one that is left out. */
type Names<Options> = Record<keyof NonNullable<Options>, 0>;

/** Throws on an option that does not exist, which plain JavaScript would let pass. `given` may be no object at all. */
export function checkNames<Options>(subject: string, given: Options, names: NoInfer<Names<Options>>): void {
  for (const name in typeof given === "object" ? given : {}) {
    if (names[name as keyof Names<Options>] !== 0) {
      throw new Error(`${subject}: there is no option "${name}". The options are ${Object.keys(names).join(", ")}.`);
    }
  }
}
