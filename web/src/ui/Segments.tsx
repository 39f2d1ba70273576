type Props<T extends string> = {
  name: string;
  options: Record<T, string>;
  value: T;
  change: (value: T) => void;
  unnamed?: boolean;
};

/** A few exclusive choices side by side. They are radio buttons underneath. */
export function Segments<T extends string>({ name, options, value, change, unnamed }: Props<T>) {
  return (
    <fieldset>
      <legend class={unnamed ? "unseen" : ""}>{name}</legend>
      <div class="segments">
        {(Object.keys(options) as T[]).map((option) => (
          <label key={option}>
            <input
              type="radio"
              name={name}
              checked={option === value}
              onChange={() => change(option)}
            />
            {options[option]}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
