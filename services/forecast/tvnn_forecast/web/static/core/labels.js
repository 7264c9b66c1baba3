// The page's names for the reader's options.

export const OPTION_LABELS = {
  time_column: "Time column",
  id_column: "Subject column",
  columns: "Value columns",
  transpose: "Variables are in",
  table: "Table",
  date_order: "Date order",
  week_system: "Week numbers",
  decimal: "Decimal mark",
  missing: "Marks for missing",
  step: "Average over",
  skip_rows: "Rows to skip at the top",
  skip_footer: "Rows to skip at the end",
  header_row: "Header row",
  rename: "Rename",
  replace: "Numbers for words",
  strip: "Text to ignore",
  repeats: "Rows with one time",
  zeros: "Rows of zeros",
  as_of: "Version column",
  target: "Target",
};

const FLAG =
  /(?<=^|[\s(])(?:([Pp])ass )?--([a-z-]+)( (?:\w+-first|iso|cdc|none|point|comma|mean|sum|keep|missing|empty=0|-?\d\w*)\b)?/g;

/** The service's messages name command-line options; here they name the matching control. */
export function forPage(message) {
  return message.replace(FLAG, (whole, pass, flag, value) => {
    const label = OPTION_LABELS[flag.replaceAll("-", "_")];
    if (!label) return whole;
    const verb = { P: "Set ", p: "set " }[pass] ?? "";
    const wanted = flag === "transpose" ? " rows" : value;
    return `${verb}“${label}”${wanted ? ` ${verb ? "to" : "set to"}${wanted}` : ""}`;
  });
}
