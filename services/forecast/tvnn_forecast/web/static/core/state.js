// Everything that the user has chosen. Values are replaced and never changed in place.

export const BASE = "tvnn/base";
export const PATTERNS = "tvnn/patterns";

export const state = {
  platform: null, // What this service can do: GET /platform.
  examples: [],
  models: [], // GET /models.
  file: null,
  content: null, // Equal for files with equal bytes.
  otherFiles: [], // Those that were dropped with it.
  example: null, // The example that `file` came from.
  options: {}, // The reader's options that the user has set.
  isReading: false,
  reading: null, // POST /inspect, or null if it failed.
  readError: null,
  layout: null, // The file's columns. Where reading fails, as much as is known of them.
  offered: [], // The items of `models` that can read the data.
  ownModel: null, // The one of them that was trained on it.
  model: null, // The one that is chosen.
  horizon: 12,
  subject: null, // An item of `reading.series`.
  onlySubject: false, // Whether tables and downloads leave out the other subjects.
  variables: [],
  threshold: null, // As /forecast takes it.
  nowcast: true, // Whether the newest rows of a file with versions are corrected.
  level: 0.99, // Of the band for anomalies.
  period: null, // As /rhythms takes it.
  blank: null, // As /growth takes it.
  design: null, // The file of a plate map or sample sheet.
  by: null, // The columns that make groups, or null for the file's own.
  control: null,
  classifier: null, // name@version, or null to let the service choose.
  window: null, // The rows that get one label from PATTERNS, or null for its default.
  jobs: [],
  progress: {}, // The newest word of each running job, by id.
  testRound: 0, // Raised to test the model again.
  tab: "forecast",
};

const watchers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => changed.includes(key))) react();
  }
}

export function watch(keys, react) {
  watchers.push({ keys, react });
}

/** A key is a name in `state`, or a function that picks from it. */
export const snapshot = (keys) => keys.map((key) => (key.call ? key() : state[key]));

export const isCurrent = (keys, values) => snapshot(keys).every((now, at) => now === values?.[at]);

/** Asks again only when one of `keys` has changed, or the last try failed. `ask` is given a signal
 * that aborts when its answer is no longer wanted, which frees the service. */
export function memoized(keys, ask) {
  let values, answer, asking;
  return () => {
    if (!answer || !isCurrent(keys, values)) {
      values = snapshot(keys);
      asking?.abort();
      asking = new AbortController();
      const asked = (answer = ask(asking.signal));
      Promise.resolve(asked).catch(() => answer === asked && (answer = null));
    }
    return answer;
  };
}

export const reference = (model) => `${model.name}@${model.version}`;

/** The subject's { step, uneven, missing, in_long_gaps }. */
export const sampling = () => state.reading.sampling[state.reading.series.indexOf(state.subject)];

/** The variables whose future is known. */
export const drivers = (reading = state.reading) => reading.layout.known_columns;

/** The variables that are forecast. The pretrained model takes any, as does one with related runs. */
export const targets = (model = state.model, reading = state.reading) =>
  (model.name === BASE || model.related_runs ? reading.series[0].columns : model.columns).filter(
    (name) => !drivers(reading).includes(name) && !model.known?.includes(name),
  );
