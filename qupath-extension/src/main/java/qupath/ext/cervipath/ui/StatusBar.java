package qupath.ext.cervipath.ui;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.beans.property.BooleanProperty;
import javafx.beans.property.SimpleBooleanProperty;
import javafx.css.PseudoClass;
import javafx.scene.control.Label;
import javafx.scene.control.ProgressBar;
import javafx.scene.layout.VBox;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;

/** Runs one job at a time off the UI thread, and shows its progress and how it ended. */
final class StatusBar {

    private static final Logger LOGGER = LoggerFactory.getLogger(StatusBar.class);
    private static final PseudoClass TROUBLE = PseudoClass.getPseudoClass("trouble");

    final BooleanProperty busy = new SimpleBooleanProperty();
    final VBox node;

    private final Label message = Controls.wrapped("", "status");
    private final ProgressBar bar = new ProgressBar();
    private volatile String whyCancelled;
    private volatile Runnable afterwards;

    StatusBar() {
        var working = Controls.row(
                Controls.wide(bar),
                Controls.button("cancel", () -> cancel(Text.of("cancelled"))),
                Controls.link("log", Menus::showLog));
        Controls.showWhen(working, busy);
        Controls.showWhen(message, message.textProperty().isNotEmpty());
        message.setMinHeight(0);
        message.setMaxHeight(150);
        node = Controls.column("status-bar", message, working);
        Controls.showWhen(node, message.visibleProperty());
    }

    void run(Function<Progress, String> job) {
        if (busy.get()) {
            return;
        }
        whyCancelled = null;
        afterwards = () -> {};
        busy.set(true);
        say(Text.of("progress.working"), false);
        bar.setProgress(-1);
        Thread.ofPlatform().name("cervipath-job").daemon().start(() -> {
            var listener = new Listener();
            var outcome = outcomeOf(job, listener);
            var text = Stream.concat(Stream.of(outcome), listener.troubles.stream())
                    .filter(line -> !line.isEmpty())
                    .distinct();
            Platform.runLater(() -> {
                busy.set(false);
                say(text.collect(Collectors.joining("\n")), !listener.troubles.isEmpty());
                attempt(afterwards);
            });
        });
    }

    /** From the running job: what to do on the UI thread once it has ended. */
    void afterwards(Runnable action) {
        afterwards = action;
    }

    /** For quick work on the UI thread. */
    void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException error) {
            say(messageOf(error), true);
        }
    }

    /** An unexpected one is logged too. */
    static String messageOf(Throwable error) {
        if (error instanceof CervipathException || error instanceof CancellationException) {
            return error.getMessage();
        }
        LOGGER.error("Cervipath failed", error);
        return Text.of("error.unexpected", error);
    }

    /** An empty one leaves the message as it is. */
    void report(String failure) {
        if (!failure.isEmpty()) {
            say(failure, true);
        }
    }

    void cancel(String why) {
        whyCancelled = why;
    }

    void say(String text, boolean isTrouble) {
        message.setText(text);
        message.setTooltip(Controls.tooltip(text));
        message.pseudoClassStateChanged(TROUBLE, isTrouble);
    }

    private String outcomeOf(Function<Progress, String> job, Listener listener) {
        try {
            return job.apply(listener);
        } catch (CancellationException cancelled) {
            return Objects.requireNonNullElse(whyCancelled, cancelled.getMessage());
        } catch (RuntimeException | Error error) {
            listener.warn(messageOf(error));
        }
        return "";
    }

    private final class Listener implements Progress {

        private final List<String> troubles = new CopyOnWriteArrayList<>();

        @Override
        public void update(String text, double fraction) {
            Platform.runLater(() -> {
                message.setText(text);
                bar.setProgress(fraction);
            });
        }

        @Override
        public void warn(String text) {
            LOGGER.warn("{}", text);
            troubles.add(text);
        }

        @Override
        public boolean isCancelled() {
            return whyCancelled != null;
        }
    }
}
