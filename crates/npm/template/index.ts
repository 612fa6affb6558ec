import { type Tool, tool } from "ai";
import { z } from "zod";

export const countWords: Tool = tool({
  description: "Counts the words in a piece of text.",
  inputSchema: z.object({
    text: z.string().describe("The text to count"),
  }),
  execute: async ({ text }) => ({ words: text.match(/\S+/g)?.length ?? 0 }),
});
