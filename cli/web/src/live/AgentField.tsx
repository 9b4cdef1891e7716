import { useInfo } from '../api/info';

/** Sets a form's `provider`, where there is a choice. */
export function AgentField() {
  const { agents } = useInfo();
  if (agents.length < 2) return null;
  return (
    <label className="field">
      <span>Agent</span>
      <select className="input" name="provider">
        {agents.map(({ provider, model }) => (
          <option key={provider} value={provider}>
            {model} ({provider})
          </option>
        ))}
      </select>
    </label>
  );
}
