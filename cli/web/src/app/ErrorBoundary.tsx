import { CircleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { Button } from '../ui/Button';
import { Empty } from '../ui/Placeholder';

export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty
        icon={CircleAlert}
        tone="bad"
        title="This page broke"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        Your sandboxes and runs are not affected. {this.state.error.message}
      </Empty>
    );
  }
}
