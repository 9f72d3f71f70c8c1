// The package's index also imports a validator that it does not declare.
import Form from "@rjsf/core/lib/components/Form.js";
import type { RJSFSchema, ValidatorType } from "@rjsf/utils";
import { useId, useMemo } from "react";

import { FormContext, type FormPlace } from "./context";
import { Leaf } from "./Leaf";
import type { Shape } from "./shape";
import { TEMPLATES } from "./templates";
import { fromView, toView } from "./view";

// The server is the one validator. The usual one compiles schemas with eval, which our security policy forbids.
const NO_VALIDATOR: ValidatorType = {
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  isValid: () => true,
  rawValidation: () => ({}),
};
const FIELDS = { StringField: Leaf };

interface Props extends FormPlace {
  shape: Shape;
  value: unknown;
  /** `key` names the input, for undo. */
  onChange: (value: unknown, key?: string) => void;
}

export function SchemaForm({ shape, value, onChange, ...place }: Props) {
  const view = useMemo(() => toView(shape, value), [shape, value]);
  return (
    <FormContext value={place}>
      <Form
        tagName="div"
        idPrefix={useId()}
        schema={shape as RJSFSchema}
        formData={view}
        validator={NO_VALIDATOR}
        fields={FIELDS}
        templates={TEMPLATES}
        disabled={place.disabled}
        onChange={({ formData }, input) => {
          const changed = fromView(shape, formData, value);
          if (changed !== value) onChange(changed, input);
        }}
      >
        <></>
      </Form>
    </FormContext>
  );
}
