// The service writes times as the user did. This places them on an axis.

const DAY = 86400;
const CALENDAR = /^\d{4}-(\d\d|W\d\d)/;
const OFFSET = /T.*(Z|[+-]\d\d:\d\d)$/;
const ELAPSED = /^(-?)(\d+):(\d\d)(?::([\d.]+))?$/;
const LABELLED = /^(\D*?)((?<![A-Za-z])-)?(\d+(?:\.\d+)?)(\D*)$/;

/** { dates, position(time), tick(position), title } for times written like `last`. */
export function timeAxis(last, step, name) {
  const plain = { dates: false, tick: (value) => `${Number(value.toPrecision(12))}`, title: name };
  if (typeof last === "number") return { ...plain, position: (time) => time };
  if (CALENDAR.test(last)) {
    // Charts are drawn in UTC, so this shift makes them show the clock of the newest row.
    const shift = OFFSET.test(last)
      ? seconds(last.replace(/(Z|[+-]\d\d:\d\d)$/, "")) - seconds(last)
      : 0;
    return { dates: true, position: (time) => seconds(time) + shift };
  }
  if (ELAPSED.test(last)) {
    const [unit, size] = step.unit === "second" ? ["minutes", 60] : ["hours", 3600];
    return { ...plain, title: `Elapsed ${unit}`, position: (time) => elapsed(time) / size };
  }
  const [, before, , , after] = LABELLED.exec(last);
  return {
    ...plain,
    position: (time) => Number(LABELLED.exec(time).slice(2, 4).join("")),
    tick: (value) => `${before}${plain.tick(value)}${after}`,
  };
}

export const timesOf = (series) => series.time ?? series.values.map((_, row) => row);

export const writeTime = (time) => `${time}`.replace(/^(\d{4}-\d\d-\d\d)T/, "$1 ");

function seconds(text) {
  if (text[5] === "W") {
    // ISO week 1 holds 4 January.
    const fourth = new Date(`${text.slice(0, 4)}-01-04`);
    const monday = fourth / 1000 - ((fourth.getUTCDay() + 6) % 7) * DAY;
    return monday + (Number(text.slice(6, 8)) - 1) * 7 * DAY;
  }
  const zoned = text.includes("T") && !OFFSET.test(text) ? `${text}Z` : text;
  const microseconds = Number(/\.\d{3}(\d{3})/.exec(text)?.[1] ?? 0);
  return Date.parse(zoned) / 1000 + microseconds / 1e6;
}

function elapsed(text) {
  const [, sign, hours, minutes, rest] = ELAPSED.exec(text);
  return (sign ? -1 : 1) * (hours * 3600 + minutes * 60 + Number(rest ?? 0));
}
