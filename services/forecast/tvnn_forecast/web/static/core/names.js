// Names for downloads and new models, from their file's.

export const stemOf = (file) => file.name.replace(/\.[^.]*$/, "");

export function freeName(wanted, isTaken) {
  const plain = wanted.normalize("NFKD").replace(/\p{M}/gu, "");
  const stem =
    plain
      .replace(/[^\w-]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 45) || "model";
  let name = stem;
  for (let copy = 2; isTaken(name); copy++) name = `${stem}-${copy}`;
  return name;
}
