import { useRef, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import { get, Problem, unreadable } from "../api/http";
import type { Api, Request, Response, Task } from "../api/types";
import { forget } from "../state/stored";
import { learn } from "../state/tasks";
import { verdict } from "../text/format";
import { toast } from "../ui/Notes";

/** The start of the name of all that this device keeps for a request. */
export const keptFor = (request: Request) => `task.${request.task}.request.${request.id}.`;

export type Responder = ReturnType<typeof useResponder>;

/** The one way in which a question, an approval or a failure is responded to. */
export function useResponder(given: Request) {
  const action = useAction();
  const [claimed, setClaimed] = useState<Request | null>(null);
  const last = useRef(() => {});

  function respond(name: string, response: Response) {
    if (action.busy) return;
    last.current = () => respond(name, response);
    action.run(name, async (post) => {
      try {
        const claim = await post<Api["Claim"]>(`/requests/${given.id}/respond`, response);
        const sound = typeof claim?.claimed === "boolean" && claim.request?.id === given.id;
        if (!sound || claim.request.state === "pending") throw unreadable();
        setClaimed(claim.request);
        forget((kept) => kept.startsWith(keptFor(given)));
        toast(verdict(claim.request));
      } catch (error) {
        // Something else won. The form is about to go, so the reason is also told apart from it.
        if (error instanceof Problem && [409, 410].includes(error.status)) toast(error.message);
        throw error;
      } finally {
        get<Task>(`/tasks/${given.task}`)
          .then((task) => learn([task]))
          .catch(() => {});
      }
    });
  }

  const request = given.state === "pending" && claimed?.id === given.id ? claimed : given;
  return { request, action, respond, retry: () => last.current() };
}
