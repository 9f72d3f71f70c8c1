/** Small pieces that several pages use. */
import type { LucideIcon } from "lucide-react";
import { type ComponentProps, Fragment, type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";

import { asText } from "../format";
import { type Look, LOOKS } from "../graph/looks";

export function Badge({ look }: { look: Look }) {
  const { t } = useTranslation("graph");
  const { icon: Icon } = LOOKS[look];
  return (
    <span className="badge" data-look={look}>
      <Icon size={13} /> {t(`look.${look}`)}
    </span>
  );
}

export function Tool({ icon: Icon, label, ...rest }: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="tool" title={label} aria-label={label} {...rest}>
      <Icon size={16} />
    </button>
  );
}

export function Failure({ error }: { error?: Error | null }) {
  return error ? (
    <p role="alert" className="note fault">
      {error.message}
    </p>
  ) : null;
}

export function Pending({ error }: { error: Error | null }) {
  const { t } = useTranslation();
  return <div className="empty">{error ? <Failure error={error} /> : t("loading")}</div>;
}

interface TabsProps<Name> {
  names: readonly Name[];
  current: Name;
  label?: (name: Name) => string;
  onChange: (name: Name) => void;
}

export function Tabs<Name extends string>({ names, current, label = String, onChange }: TabsProps<Name>) {
  return (
    <div role="tablist" className="tabs">
      {names.map((name) => (
        <button key={name} role="tab" aria-selected={name === current} onClick={() => onChange(name)}>
          {label(name)}
        </button>
      ))}
    </div>
  );
}

export function Headings({ names }: { names: string[] }) {
  return (
    <thead>
      <tr>
        {names.map((name) => (
          <th key={name}>{name}</th>
        ))}
      </tr>
    </thead>
  );
}

export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  const known = Object.entries(facts).filter(([, value]) => value != null);
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

const SHOWN_CHARS = 5000;

/** Laying out megabytes of text would stall the page, so the rest waits for a click. */
function LongText({ text }: { text: string }) {
  const { t } = useTranslation();
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= SHOWN_CHARS) return text;
  return (
    <>
      {text.slice(0, SHOWN_CHARS)}… <button onClick={() => setWhole(true)}>{t("showAll")}</button>
    </>
  );
}

function Section({ title, empty, children }: { title: string; empty: boolean; children: ReactNode }) {
  const { t } = useTranslation();
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {empty ? <p className="muted">{t("none")}</p> : children}
    </section>
  );
}

export function TextSection({ title, value }: { title: string; value: unknown }) {
  const text = asText(value);
  return (
    <Section title={title} empty={!text}>
      <pre>
        <LongText text={text} />
      </pre>
    </Section>
  );
}

export function ContextSection({ title, values }: { title: string; values?: Record<string, string> | null }) {
  const rows = Object.entries(values ?? {});
  return (
    <Section title={title} empty={!rows.length}>
      <table className="pairs">
        <tbody>
          {rows.map(([key, value]) => (
            <tr key={key}>
              <th>{key}</th>
              <td>
                <LongText text={value} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}
