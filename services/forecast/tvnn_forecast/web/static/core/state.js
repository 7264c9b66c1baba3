// Everything that the user has chosen. Values are replaced and never changed in place.

export const state = {
  platform: null, // What this service can do: GET /platform.
  examples: [],
  models: [], // GET /models.
  file: null,
  example: null, // The example that `file` came from.
  options: {}, // The reader's options that the user has set.
  isReading: false,
  reading: null, // POST /inspect, or null if it failed.
  readError: null,
  layout: null, // The file's columns; often known even when reading fails.
  model: null, // An item of `models`.
  horizon: 12,
  subject: null, // An item of `reading.series`.
  variables: [],
  training: false, // Whether this page is waiting for a model.
  trained: null, // The last job that gave it one.
  testRound: 0, // Raised to test the model again.
  tab: "data",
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

export const snapshot = (keys) => keys.map((key) => state[key]);

export const isCurrent = (keys, values) => keys.every((key, at) => state[key] === values?.[at]);

/** Asks again only when one of `keys` has changed, or the last try failed. */
export function remembered(keys, ask) {
  let values, answer;
  return () => {
    if (!answer || !isCurrent(keys, values)) {
      values = snapshot(keys);
      const asked = (answer = ask());
      Promise.resolve(asked).catch(() => answer === asked && (answer = null));
    }
    return answer;
  };
}

export const reference = (model) => `${model.name}@${model.version}`;
