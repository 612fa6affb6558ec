// Makes a JSON Resume theme a tool, so that it is bundled, cached and confined as any tool is.
"use strict";

/** @typedef {import("./protocol").Foreign} Foreign */

const period = { startDate: "2020-01-01", endDate: "2021-01-01" };
const entry = { name: "a", url: "https://example.com", summary: "a *b*", highlights: ["a"] };
/** Rendered at install. It has every section, so that the code cache holds all that a render runs. */
const example = {
  basics: {
    ...entry,
    label: "a",
    email: "a@example.com",
    location: { city: "a", countryCode: "US" },
    profiles: [{ ...entry, network: "GitHub", username: "a" }],
  },
  work: [{ ...entry, ...period, position: "a" }],
  volunteer: [{ ...entry, ...period, organization: "a", position: "a" }],
  education: [{ ...period, institution: "a", area: "a", studyType: "a", courses: ["a"] }],
  awards: [{ title: "a", date: period.endDate, awarder: "a", summary: "a" }],
  certificates: [{ name: "a", date: period.endDate, issuer: "a" }],
  publications: [{ ...entry, publisher: "a", releaseDate: period.endDate }],
  skills: [{ name: "a", level: "Master", keywords: ["a"] }],
  languages: [{ language: "a", fluency: "a" }],
  interests: [{ name: "a", keywords: ["a"] }],
  references: [{ name: "a", reference: "a" }],
  projects: [{ ...entry, ...period, description: "a", keywords: ["a"], roles: ["a"] }],
};

/** @param {Foreign} namespace a theme's module @returns {object} its tools */
function toolsOfTheme(namespace) {
  const theme = [namespace, namespace.default].find((it) => typeof it?.render === "function");
  if (!theme) return {};
  const resume = { type: "object", examples: [example] };
  const render = {
    description: "Renders a JSON Resume in this theme, as a whole HTML document.",
    inputSchema: { type: "object", required: ["resume"], properties: { resume } },
    execute: (/** @type {{resume: object}} */ input) => theme.render(input.resume),
  };
  return { render };
}

module.exports = { toolsOfTheme };
