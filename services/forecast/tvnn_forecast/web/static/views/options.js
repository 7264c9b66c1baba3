// The controls that correct how a file is read.

import { picker } from "../controls/picker.js";
import { el } from "../core/dom.js";
import { OPTION_LABELS } from "../core/labels.js";
import { button, field, hint, stack } from "../core/parts.js";
import { state, update } from "../core/state.js";

const MOST_CHOICES = 500;
const CHANGE_COLUMNS = ["table", "transpose", "skip_rows", "header_row"];
let moreIsOpen = false;

export function readingOptions() {
  const { layout, options, reading } = state;
  const header = (layout?.header ?? []).filter(Boolean).slice(0, MOST_CHOICES);
  const columns = header.map((name) => [name, name]);
  const found = (names) =>
    reading ? `As found: ${names.join(" + ") || "none"}` : "Find it for me";
  const tables = (layout?.tables ?? []).map((title, at) => [`${at + 1}`, `${at + 1}. ${title}`]);
  const table = tables.length > 1 && choice("table", "Choose one", tables);
  if (table && header.length === 0) return table;
  const more = el(
    "details",
    { open: moreIsOpen || !reading, ontoggle: () => (moreIsOpen = Boolean(reading) && more.open) },
    el("summary", {}, "Dates, decimals, missing values, averaging and more"),
    el(
      "div",
      { class: "fields" },
      choice("date_order", "Find it for me", [
        ["day-first", "Day first: 31/01/2025"],
        ["month-first", "Month first: 01/31/2025"],
        ["year-first", "Year first: 25/01/31"],
      ]),
      choice("week_system", "CDC (MMWR) weeks", [["iso", "ISO weeks"]]),
      choice("decimal", "Find it for me", [
        ["point", "Point: 1,234.5"],
        ["comma", "Comma: 1.234,5"],
      ]),
      typed("missing", "For example -999,pending"),
      typed("step", "For example 15min, 1d or 1month"),
      choice("repeats", "Refuse them", [
        ["mean", "Take their mean"],
        ["sum", "Take their sum"],
        ["last", "Take the last"],
      ]),
      choice("zeros", "Find it for me", [
        ["keep", "Keep them"],
        ["missing", "Missing: nothing was reported"],
      ]),
      choice("as_of", "Find it for me", [...columns, ["none", "None"]]),
      typed("replace", "For example Low=40,empty=0"),
      typed("strip", "For example mg,*"),
      typed("rename", "For example ILI=flu"),
      typed("skip_rows", "For example 2"),
      typed("skip_footer", "For example 1"),
      typed("header_row", "For example 3; 0 for none"),
    ),
  );
  const automatic = (option, names) => (options[option] ? "Find it for me" : found(names));
  return stack(
    el(
      "div",
      { class: "fields" },
      table,
      choice("time_column", automatic("time_column", layout?.time_columns), [
        ...columns,
        ["none", "None: number the rows"],
      ]),
      choice("id_column", automatic("id_column", layout?.id_columns), [
        ...columns,
        ["none", "None: one series"],
      ]),
      choice("transpose", automatic("transpose", [layout?.transposed ? "rows" : "columns"]), [
        ["true", "Rows, as in a gene matrix"],
      ]),
    ),
    valueColumns(header),
    more,
  );
}

function set(option, value) {
  const { time_column, id_column, as_of, rename, columns, ...general } = state.options;
  const kept = CHANGE_COLUMNS.includes(option) ? general : state.options;
  const options = { ...kept, [option]: value };
  if (options.columns && option.endsWith("_column"))
    options.columns = columns.filter((name) => name !== value);
  update({
    options: Object.fromEntries(Object.entries(options).filter(([, each]) => each?.length)),
  });
}

function choice(option, unset, choices) {
  const items = [["", unset], ...choices].map(([value, text]) =>
    el("option", { value, selected: value === (state.options[option] ?? "") }, text),
  );
  const onchange = ({ target }) => set(option, target.value);
  return field(OPTION_LABELS[option], el("select", { id: `option-${option}`, onchange }, items));
}

function typed(option, placeholder) {
  const onchange = ({ target }) => set(option, target.value.trim());
  return field(
    OPTION_LABELS[option],
    el("input", { id: `option-${option}`, placeholder, value: state.options[option], onchange }),
  );
}

function valueColumns(header) {
  const { layout, options, reading } = state;
  const keys = reading ? [...layout.time_columns, ...layout.id_columns] : [];
  const names = reading
    ? [...new Set([...layout.numeric_columns, ...layout.value_columns])].filter(
        (name) => !keys.includes(name),
      )
    : header;
  const used = reading ? layout.value_columns : (options.columns ?? []);
  let ticked = used;
  const apply = button("Use these columns", () => set("columns", ticked), {
    id: "use-columns",
    class: "small primary",
    hidden: true,
  });
  const onChange = (chosen) => {
    ticked = chosen;
    apply.hidden = false;
    apply.disabled = reading && chosen.length === 0;
  };
  if (names.length === 0) return null;
  const list = picker({
    id: "value-columns",
    title: OPTION_LABELS.columns,
    names,
    chosen: used,
    onChange,
  });
  return stack(
    list,
    !reading && hint("With none ticked, every column of numbers is used."),
    el("div", {}, apply),
  );
}
