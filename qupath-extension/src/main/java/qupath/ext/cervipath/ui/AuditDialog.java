package qupath.ext.cervipath.ui;

import javafx.application.Platform;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.TextArea;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.teaching.Audit;
import qupath.fx.dialogs.Dialogs;

/** The audit's text, to read or copy, and setting the threshold from its sign-outs. */
final class AuditDialog {
    private AuditDialog() {}

    static void open(Session session) {
        session.run(api -> {
            var audit = api.audit();
            Platform.runLater(() -> show(session, audit));
            return "";
        });
    }

    private static void show(Session session, Audit audit) {
        var text = new TextArea(audit.text());
        text.setId("audit-text");
        text.setEditable(false);
        text.setPrefSize(860, 440);
        text.setStyle("-fx-font-family: monospace;");
        var copy = new ButtonType(Text.of("audit.copy"), ButtonBar.ButtonData.LEFT);
        var calibrate = new ButtonType(Text.of("audit.calibrate"), ButtonBar.ButtonData.OTHER);
        var buttons = audit.canCalibrate() && session.classifier.get() != null
                ? new ButtonType[] {copy, calibrate, ButtonType.CLOSE}
                : new ButtonType[] {copy, ButtonType.CLOSE};
        var answer = Dialogs.builder().title(Text.of("audit")).content(text).buttons(buttons).resizable().showAndWait().orElse(null);
        if (answer == copy) {
            Controls.copy(audit.text());
        } else if (answer == calibrate) {
            session.run(api -> Text.of("teach.adopted", api.calibrate()));
        }
    }
}
