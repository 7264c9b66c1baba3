// The controls that correct how a file is read.

import { driverPicker } from "../controls/drivers.js";
import { picker } from "../controls/picker.js";
import { el } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { setOption } from "../core/options.js";
import { button, field, collapsible, hint, select, stack } from "../core/parts.js";
import { sampling, state } from "../core/state.js";
import { OPTION_LABELS } from "../core/words.js";

const MOST_CHOICES = 500;
const MOST_PARTS = 6; // Year, month, day, hour, minute and second.
const MORE = "Dates, decimals, missing values, averaging and more";

const header = () => state.layout.header.filter(Boolean).slice(0, MOST_CHOICES);

export function readingOptions() {
  const { layout, options, reading } = state;
  const tables = layout.tables.map((title, at) => [`${at + 1}`, `${at + 1}. ${title}`]);
  const table = tables.length > 1 && choice("table", "Choose one", tables);
  const automatic = (option, names) =>
    reading && !options[option] ? `As found: ${names.join(" + ") || "none"}` : "Find it for me";
  return stack(
    el(
      "div",
      { class: "fields" },
      table,
      severalColumns(
        "time_column",
        automatic("time_column", layout.time_columns),
        "number the rows",
      ),
      severalColumns("id_column", automatic("id_column", layout.id_columns), "one series"),
      choice("transpose", automatic("transpose", [layout.transposed ? "rows" : "columns"]), [
        ["true", "Rows, as in a gene matrix"],
      ]),
    ),
    valueColumns(),
    !reading && header().length > 1 && driverPicker(header(), options.known ?? []),
    collapsible(MORE, moreOptions, !reading || (drafts.get(MORE) ?? sampling().uneven)),
  );
}

function moreOptions() {
  return el(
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
    typed("step", "For example 15min, 1d or newest"),
    choice("repeats", "Refuse them", [
      ["mean", "Take their mean"],
      ["sum", "Take their sum"],
      ["last", "Take the last"],
    ]),
    choice("zeros", "Find it for me", [
      ["keep", "Keep them"],
      ["missing", "Missing: nothing was reported"],
    ]),
    choice("as_of", "Find it for me", [...header(), ["none", "None"]]),
    choice("versions", "Find it for me", [
      ["totals", "Totals so far"],
      ["increments", "Increments"],
    ]),
    typed("replace", "For example Low=40,empty=0"),
    typed("strip", "For example mg,*"),
    typed("rename", "For example ILI=flu"),
    typed("skip_rows", "For example 2"),
    typed("skip_footer", "For example 1"),
    typed("header_row", "For example 3; 0 for none"),
    labelColumn("option-label_column"),
  );
}

export function labelColumn(id) {
  const { text_columns: texts = [], time_columns: times, id_columns: ids } = state.layout;
  const names = [...new Set([...texts, ...header()])].filter(
    (name) => ![...times, ...ids].includes(name),
  );
  return choice("label_column", "None", names, id);
}

function choice(option, unset, choices, id = `option-${option}`) {
  const onchange = ({ target }) => setOption(option, target.value);
  const control = select({ id, onchange }, [["", unset], ...choices], state.options[option]);
  return field(OPTION_LABELS[option], control);
}

/** A time or an id may be spread over columns, such as YEAR and WEEK: each choice offers one more. */
function severalColumns(option, unset, withNone) {
  const chosen = state.options[option] ?? [];
  const offered = chosen[0] === "none" ? 1 : Math.min(chosen.length + 1, MOST_PARTS);
  const parts = Array.from({ length: offered }, (_, at) => {
    const onchange = ({ target: { value } }) => {
      const rest = value && value !== "none" ? chosen.slice(at + 1) : [];
      setOption(option, [...new Set([...chosen.slice(0, at), value, ...rest])].filter(Boolean));
    };
    if (at === 0) {
      const items = [["", unset], ...header(), ["none", `None: ${withNone}`]];
      return select({ id: `option-${option}`, onchange }, items, chosen[0]);
    }
    const attributes = {
      id: `option-${option}-${at}`,
      "aria-label": `Part ${at + 1} of the ${OPTION_LABELS[option].toLowerCase()}`,
      onchange,
    };
    const others = header().filter((name) => !chosen.slice(0, at).includes(name));
    return select(
      attributes,
      [["", "and no other column"], ...others.map((name) => [name, `and ${name}`])],
      chosen[at],
    );
  });
  const node = field(OPTION_LABELS[option], parts[0]);
  node.append(...parts.slice(1));
  return node;
}

function typed(option, placeholder) {
  const onchange = ({ target }) => setOption(option, target.value.trim());
  return field(
    OPTION_LABELS[option],
    el("input", { id: `option-${option}`, placeholder, value: state.options[option], onchange }),
  );
}

function valueColumns() {
  const { layout, options, reading } = state;
  const keys = [...layout.time_columns, ...layout.id_columns, layout.label_column];
  const names = reading
    ? [...new Set([...layout.numeric_columns, ...layout.value_columns])].filter(
        (name) => !keys.includes(name),
      )
    : header();
  if (names.length === 0) return null;
  const ticked = () => drafts.get("columns")?.filter((name) => names.includes(name));
  const apply = button("Use these columns", () => setOption("columns", ticked()), {
    id: "use-columns",
    class: "small primary",
  });
  const offer = () => {
    apply.hidden = !ticked();
    apply.disabled = reading && ticked()?.length === 0;
  };
  offer();
  const list = picker({
    id: "value-columns",
    title: OPTION_LABELS.columns,
    names,
    chosen: ticked() ?? (reading ? layout.value_columns : (options.columns ?? [])),
    onChange: (chosen) => (drafts.set("columns", chosen), offer()),
  });
  return stack(
    list,
    !reading && hint("With none ticked, every column of numbers is used."),
    el("div", {}, apply),
  );
}
