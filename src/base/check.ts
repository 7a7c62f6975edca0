/** Returns a function that throws `subject: problem.` unless a condition holds. */
export const checker = (subject: string) => (holds: boolean, problem: string) => {
  if (!holds) throw new Error(`${subject}: ${problem}.`);
};
