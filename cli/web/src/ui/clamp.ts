/** The nearest number from 0 to `most`. */
export const clamp = (value: number, most: number) => Math.max(0, Math.min(value, most));
