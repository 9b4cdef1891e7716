/** A table whose first row and first column are headings. */
export function Figures({ rows: [headings = [], ...rows] }: { rows: string[][] }) {
  return (
    <table className="figures">
      <thead>
        <tr>
          {headings.map((heading, column) => (
            <th key={column}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([label, ...cells]) => (
          <tr key={label}>
            <th scope="row" className="sentence">
              {label}
            </th>
            {cells.map((cell, column) => (
              <td key={column}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
