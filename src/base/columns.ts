/** A typed array with the same content, and room for at least `length` numbers. */
export function atLeast<Column extends Int32Array | Float64Array | Uint8Array>(column: Column, length: number): Column {
  if (column.length >= length) return column;
  const larger = new (column.constructor as new (length: number) => Column)(2 * length);
  larger.set(column);
  return larger;
}
