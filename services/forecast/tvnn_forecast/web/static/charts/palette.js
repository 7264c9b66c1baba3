// Okabe and Ito's colours, which people with any common colour blindness can tell apart.
// Lines also differ in their dashes, and every colour is named in a legend and a readout.

export const INK = "#2b3642";
export const MUTED = "#566372";
export const GRID = "#e9edf1";
export const BLUE = "#0072b2";
export const VERMILION = "#d55e00";
export const GREEN = "#009e73";
export const PURPLE = "#cc79a7";
export const INNER_BAND = "#0072b23d";
export const OUTER_BAND = "#0072b21f";
export const FONT = '12px system-ui, "Segoe UI", "Liberation Sans", sans-serif';

const [ORANGE, SKY, YELLOW, GREY] = ["#e69f00", "#56b4e9", "#f0e442", "#999999"];
const WINE = "#882255"; // One of Paul Tol's, since the built-in classifier has nine labels.
const CATEGORIES = [ORANGE, SKY, GREEN, PURPLE, YELLOW, BLUE, VERMILION, GREY, WINE];

export const category = (index) => CATEGORIES[index % CATEGORIES.length];

/** Blue at −1, white at 0 and vermilion at 1, as [red, green, blue]. */
export function diverging(value) {
  const end = value < 0 ? [0, 114, 178] : [213, 94, 0];
  return end.map((channel) => Math.round(255 + (channel - 255) * Math.min(1, Math.abs(value))));
}
