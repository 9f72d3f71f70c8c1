import { createContext, type ReactNode } from "react";

import type { PlacedProblem } from "../server";

/** What a form's templates and inputs need to know of its place. */
export interface FormPlace {
  /** Tells it from the other forms of its panel. */
  id: string;
  problems: PlacedProblem[];
  /** The groups that it shows. Without them, its fields are one plain list. */
  groups?: string[];
  /** What follows the fields of a group. */
  after?: Record<string, ReactNode>;
  disabled?: boolean;
}

export const FormContext = createContext<FormPlace>({ id: "", problems: [] });
