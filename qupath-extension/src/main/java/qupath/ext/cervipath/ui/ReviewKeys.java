package qupath.ext.cervipath.ui;

import java.util.Locale;
import java.util.stream.Stream;
import javafx.beans.value.ObservableValue;
import javafx.scene.Node;
import javafx.scene.control.ComboBoxBase;
import javafx.scene.control.MenuButton;
import javafx.scene.control.TextInputControl;
import javafx.scene.input.KeyEvent;
import javafx.stage.Window;
import qupath.lib.gui.viewer.QuPathViewer;

/** Gives the review's keys to it before QuPath sees them, in every window that holds a viewer or the pane. */
final class ReviewKeys {
    private final Session session;
    private final Node pane;
    private final ObservableValue<Boolean> isShowing;
    private final FindingsList findings;

    private ReviewKeys(Session session, Node pane, ObservableValue<Boolean> isShowing, FindingsList findings) {
        this.session = session;
        this.pane = pane;
        this.isShowing = isShowing;
        this.findings = findings;
    }

    static void install(Session session, Node pane, ObservableValue<Boolean> isShowing, FindingsList findings) {
        var keys = new ReviewKeys(session, pane, isShowing, findings);
        keys.watch(session.qupath.getStage());
        Window.getWindows().subscribe(() -> Window.getWindows().stream().filter(keys::isOurs).forEach(keys::watch));
    }

    private boolean isOurs(Window window) {
        return Stream.concat(Stream.of(pane), session.qupath.getAllViewers().stream().map(QuPathViewer::getView))
                .anyMatch(node -> node.getScene() != null && node.getScene() == window.getScene());
    }

    /** A filter would come too late, since QuPath has its own on a detached viewer's window. */
    private void watch(Window window) {
        if (window.getProperties().put(ReviewKeys.class, true) == null) {
            var usual = window.getEventDispatcher();
            window.setEventDispatcher(
                    (event, tail) -> event instanceof KeyEvent key && takes(key) ? null : usual.dispatchEvent(event, tail));
        }
    }

    /** They work while the review is on show, except in a field or a drop-down list. */
    private boolean takes(KeyEvent event) {
        if (!isShowing.getValue()
                || event.isShortcutDown()
                || event.isAltDown()
                || event.getTarget() instanceof TextInputControl
                || event.getTarget() instanceof ComboBoxBase<?> box && box.isShowing()
                || event.getTarget() instanceof MenuButton menu && menu.isShowing()) {
            return false;
        }
        // The character, since a key's code depends on the keyboard's layout.
        var key = event.getEventType() == KeyEvent.KEY_TYPED ? event.getCharacter() : event.getText();
        var action = findings.actionOf(key.toLowerCase(Locale.ROOT));
        if (action != null && event.getEventType() == KeyEvent.KEY_TYPED) {
            session.status.attempt(action);
        }
        return action != null;
    }
}
