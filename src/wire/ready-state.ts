// A WebSocket's `readyState`, in browsers and on every transport.

export const CONNECTING = 0;
export const OPEN = 1;
export const CLOSING = 2;
export const CLOSED = 3;
