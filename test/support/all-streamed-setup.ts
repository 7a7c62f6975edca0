// Most scenarios keep their Schema fields, so the warning that those now go both ways is expected.
import { vi } from "vitest";

vi.mock("../../src/sync/state/sent-twice.js", () => ({ warnIfSentTwice() {} }));
