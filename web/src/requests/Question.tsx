import { useId } from "preact/hooks";
import type { Api } from "../api/types";
import { stored } from "../state/stored";
import { Link } from "../text/Link";
import { Button } from "../ui/Button";
import { ProblemNote } from "../ui/Notes";
import { Fact, submitOnCtrlEnter, submits } from "../ui/parts";
import { keptFor, type Responder } from "./respond";

type Props = { request: Api["QuestionRequest"] };
type Question = Api["Question"];
type Answer = Api["Answer"];

const isChoice = (question: Question) => question.type.startsWith("choice");

export function answerText(question: Question, answer?: Answer) {
  const chosen = question.options.filter((option) => answer?.options?.includes(option.id));
  return [...chosen.map((option) => option.label), answer?.text].filter(Boolean).join(", ");
}

const draftOf = (request: Props["request"]) =>
  stored(`${keptFor(request)}answers`, request.questions.map(defaultAnswer));

/** A settled request's answers, and any that were chosen here and came too late. */
export function Answers({ request }: Props) {
  const draft = draftOf(request).value;
  return (
    <dl class="answers">
      {request.questions.map((question, index) => {
        const given = answerText(question, request.response?.answers?.[question.id]);
        const unsent = answerText(question, draft[index]);
        const untouched = unsent === answerText(question, defaultAnswer(question));
        return (
          <Fact name={question.prompt}>
            {given || "No answer"}
            {unsent && !untouched && unsent !== given && <p class="hint">Not sent: {unsent}</p>}
          </Fact>
        );
      })}
    </dl>
  );
}

function defaultAnswer(question: Question): Answer {
  if (isChoice(question)) return { options: question.default, text: null };
  return { options: [], text: question.default[0] ?? null };
}

export function QuestionForm({ request, action, respond, retry }: Responder & Props) {
  const { questions } = request;
  const draft = draftOf(request);
  const dismissed = stored(`${keptFor(request)}dismissed`, false);
  const dismiss = (hidden: boolean) => () => {
    document.activeElement?.closest<HTMLElement>(".request")?.focus();
    dismissed.value = hidden;
  };

  if (dismissed.value) {
    return (
      <p class="dismissed">
        Dismissed on this device. It still needs an answer.
        <Button look="link" onClick={dismiss(false)}>
          Show
        </Button>
      </p>
    );
  }

  function submit() {
    const answers = draft.value.map((answer, index) => [questions[index]?.id, answer]);
    respond("submit", { answers: Object.fromEntries(answers) });
  }

  return (
    <form onSubmit={submits(submit)}>
      <div class="request-body">
        {request.message && request.message !== request.headline && (
          <p class="verbatim">{request.message}</p>
        )}
        {questions.map((question, index) => (
          <Field
            key={question.id}
            question={question}
            repeatsHeadline={question.prompt === request.headline && questions.length === 1}
            answer={draft.value[index] ?? defaultAnswer(question)}
            change={(answer) => {
              draft.value = draft.value.with(index, answer);
              action.clear();
            }}
          />
        ))}
      </div>
      <div class="request-foot">
        <ProblemNote problem={action.problem} retry={retry} />
        <div class="buttons">
          <Button type="submit" look="primary" action={action} name="submit">
            Submit
          </Button>
          <Button action={action} name="skip" onClick={() => respond("skip", { skip: true })}>
            Skip
          </Button>
          <span class="aside">
            <Button look="quiet" action={action} onClick={dismiss(true)}>
              Dismiss
            </Button>
          </span>
        </div>
      </div>
    </form>
  );
}

type FieldProps = { question: Question; answer: Answer; change: (answer: Answer) => void };

function Field({ repeatsHeadline, ...props }: FieldProps & { repeatsHeadline: boolean }) {
  const { prompt, required, detail, url } = props.question;
  return (
    <fieldset>
      <legend class={repeatsHeadline ? "unseen" : ""}>
        {prompt}
        {!required && <span class="hint"> (optional)</span>}
      </legend>
      {detail && <p class="hint verbatim">{detail}</p>}
      {url && (
        <p>
          <Link href={url}>{url}</Link>
        </p>
      )}
      {isChoice(props.question) ? <Choices {...props} /> : <Typed {...props} />}
    </fieldset>
  );
}

function Choices({ question, answer, change }: FieldProps) {
  const name = useId();
  const single = question.type === "choice";
  function choose(id: string, checked: boolean) {
    const others = single ? [] : answer.options.filter((other) => other !== id);
    change({ options: checked ? [...others, id] : others, text: single ? null : answer.text });
  }
  return (
    <div class="options">
      {question.options.map(({ id, label, description }) => (
        <label key={id} class="option">
          <input
            type={single ? "radio" : "checkbox"}
            name={name}
            required={single && question.required && !question.free_text}
            checked={answer.options.includes(id)}
            onChange={(event) => choose(id, event.currentTarget.checked)}
          />
          <span>
            {label}
            {description && <small>{description}</small>}
          </span>
        </label>
      ))}
      {question.free_text && (
        <input
          type="text"
          aria-label="Your own answer"
          placeholder="Or write your own answer"
          value={answer.text ?? ""}
          onInput={({ currentTarget }) =>
            change({ options: single ? [] : answer.options, text: currentTarget.value })
          }
        />
      )}
    </div>
  );
}

function Typed({ question, answer, change }: FieldProps) {
  const { type, format, minimum, maximum } = question;
  const shared = {
    "aria-label": question.prompt,
    required: question.required,
    value: answer.text ?? "",
    onInput: (event: Event) =>
      change({ options: [], text: (event.currentTarget as HTMLInputElement).value }),
  };
  if (type !== "text") {
    const bounds = { min: minimum ?? undefined, max: maximum ?? undefined };
    return <input type="number" step={type === "integer" ? 1 : "any"} {...bounds} {...shared} />;
  }
  if (format === "date") return <input type="date" {...shared} />;
  if (format === "email") return <input type="email" {...shared} />;
  if (format === "uri") return <input type="url" {...shared} />;
  if (format) return <input type="text" placeholder="2027-01-31T14:30:00Z" {...shared} />;
  return <textarea rows={2} onKeyDown={submitOnCtrlEnter} {...shared} />;
}
