/**
 * A function whose arguments are one of several lists, so that a test of one narrows the others. The first form alone
 * would refuse a function that leaves an argument out. The second takes that, and has two signatures so that the
 * compiler infers no parameter from it.
 */
export type Callback<Values extends unknown[], Result = void> =
  | ((...values: Values) => Result)
  | {
      call(first: Values[0], second: Values[1], third: Values[2]): Result;
      call<_>(first: Values[0], second: Values[1], third: Values[2]): Result;
    }["call"];
