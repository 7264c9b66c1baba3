// A name for a new model, from its file's.

export function freeName(fileName, isTaken) {
  const plain = fileName
    .replace(/\.[^.]*$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const stem =
    plain
      .replace(/[^\w-]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 45) || "model";
  let name = stem;
  for (let copy = 2; isTaken(name); copy++) name = `${stem}-${copy}`;
  return name;
}
