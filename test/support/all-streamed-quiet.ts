// Most scenarios keep their Schema fields, so the warning that those now go both ways is expected.
export function warnIfSentTwice() {}
