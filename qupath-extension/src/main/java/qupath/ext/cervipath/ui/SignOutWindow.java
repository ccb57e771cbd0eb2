package qupath.ext.cervipath.ui;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import javafx.animation.PauseTransition;
import javafx.beans.binding.Bindings;
import javafx.beans.property.ObjectProperty;
import javafx.beans.property.SimpleObjectProperty;
import javafx.scene.Scene;
import javafx.scene.control.CheckBox;
import javafx.scene.control.Label;
import javafx.scene.control.ScrollPane;
import javafx.scene.control.TextField;
import javafx.scene.layout.BorderPane;
import javafx.scene.layout.HBox;
import javafx.scene.layout.Region;
import javafx.scene.layout.VBox;
import javafx.stage.Modality;
import javafx.stage.Stage;
import javafx.util.Duration;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.review.Draft;
import qupath.ext.cervipath.core.review.Form;
import qupath.ext.cervipath.core.review.Signing;

/** The form beside the exact text that it gives. Only a text that is on show can be signed. */
final class SignOutWindow {
    private static final Duration TYPING_PAUSE = Duration.millis(200);

    private record Shown(Draft draft, Signing.Preview preview) {}

    private final Session session;
    private final Signing signing;
    private final boolean isAmendment;
    private final Stage stage = new Stage();
    private final SignOutForm form;
    private final TextField reason = Controls.field("sign.reason");
    private final VBox offered = new VBox(4);
    private final Set<String> confirmed;
    private final Label text = Controls.wide(Controls.wrapped("", "report"));
    private final Label questions = Controls.wrapped("", "questions");
    private final CheckBox considered = Controls.named(new CheckBox(), "sign.considered");
    private final Label trouble = Controls.wrapped("", "trouble");
    private final ObjectProperty<Shown> shown = new SimpleObjectProperty<>();
    private final PauseTransition pause = new PauseTransition(TYPING_PAUSE);
    private int edits;

    private SignOutWindow(Session session, Signing signing, CaseDetail detail) {
        this.session = session;
        this.signing = signing;
        isAmendment = !detail.history().isEmpty() || signing.whole().state() == CaseStatus.State.SIGNED_OUT;
        var draft = Draft.of(signing.whole()).orElse(new Draft(detail.signed() == null ? Form.EMPTY : detail.signed().form(), ""));
        confirmed = new LinkedHashSet<>(draft.form().confirmed());
        var names = signing.whole().entries().stream().map(session.api().images()::nameOf).sorted().toList();
        form = new SignOutForm(draft.form(), names, this::edited);
        if (!detail.notes().isEmpty()) {
            form.node.getChildren().add(Controls.wrapped(SignOutSection.notesOf(detail), "hint"));
        }
        reason.setText(draft.reason());
        reason.textProperty().subscribe(this::edited);
        pause.setOnFinished(event -> preview());
        stage.initOwner(session.qupath.getStage());
        stage.initModality(Modality.APPLICATION_MODAL);
        stage.setTitle(Text.of(isAmendment ? "sign.title.amend" : "sign.title", signing.whole().name()));
        stage.setScene(new Scene(layOut(), 1000, 660));
    }

    static void open(Session session, Signing signing, CaseDetail detail) {
        var window = new SignOutWindow(session, signing, detail);
        window.stage.show();
        window.preview();
    }

    private Region layOut() {
        var measured = Controls.column("offered", SignOutForm.heading("sign.measured"), offered);
        Controls.showWhen(measured, Bindings.isNotEmpty(offered.getChildren()));
        var asked = Controls.column("asked", questions, considered);
        Controls.showWhen(asked, questions.textProperty().isNotEmpty());
        Controls.showWhen(trouble, trouble.textProperty().isNotEmpty());
        var right = Controls.column("form", SignOutForm.heading("sign.text"), text, measured);
        if (isAmendment) {
            form.node.getChildren().addAll(0, List.of(SignOutForm.heading("sign.reason.heading"), reason));
        }

        var sign = Controls.button("sign.sign", this::sign);
        sign.setMnemonicParsing(false);
        sign.setText(Text.of("sign.as", signing.author()));
        var lacksReason = Bindings.createBooleanBinding(() -> isAmendment && reason.getText().isBlank(), reason.textProperty());
        sign.disableProperty().bind(shown.isNull().or(lacksReason).or(asked.visibleProperty().and(considered.selectedProperty().not())));
        var close = Controls.button("sign.close", stage::close);
        close.setCancelButton(true);
        var buttons = Controls.row(Controls.wide(new Region()), close, sign);

        var root = new BorderPane(new HBox(half(form.node), half(right)));
        root.setBottom(Controls.column("status-bar", asked, trouble, buttons));
        Controls.style(root);
        return root;
    }

    private static ScrollPane half(VBox content) {
        content.getStyleClass().add("step");
        var scroll = Controls.wide(new ScrollPane(content));
        scroll.setFitToWidth(true);
        scroll.setPrefWidth(0);
        return scroll;
    }

    private Draft entered() {
        return new Draft(form.value(List.copyOf(confirmed)), reason.getText());
    }

    private void edited() {
        edits++;
        shown.set(null);
        trouble.setText("");
        try {
            entered().save(signing.whole());
        } catch (CervipathException error) {
            trouble.setText(error.getMessage());
        }
        pause.playFromStart();
    }

    private void preview() {
        Draft draft;
        try {
            draft = entered();
        } catch (CervipathException error) {
            refuse(error.getMessage());
            return;
        }
        if (draft.form().parts().stream().anyMatch(part -> part.diagnoses().isEmpty())) {
            text.setText(Text.of("sign.text.none"));
            questions.setText("");
            return;
        }
        int asked = edits;
        session.quietly(
                api -> signing.preview(draft.form(), draft.reason()),
                preview -> {
                    if (asked == edits) {
                        show(draft, preview);
                    }
                },
                failure -> {
                    if (asked == edits) {
                        refuse(failure);
                    }
                });
    }

    private void refuse(String why) {
        text.setText("");
        questions.setText("");
        trouble.setText(why);
    }

    private void show(Draft draft, Signing.Preview preview) {
        // A line that is no longer offered must be read anew if it comes back.
        if (confirmed.retainAll(preview.offered())) {
            preview();
            return;
        }
        text.setText(preview.text());
        var asked = preview.questions().stream().map(each -> "• " + each.text()).collect(Collectors.joining("\n"));
        if (!asked.equals(questions.getText())) {
            questions.setText(asked);
            considered.setSelected(false);
        }
        offered.getChildren().setAll(preview.offered().stream().map(this::box).toList());
        shown.set(new Shown(draft, preview));
    }

    private CheckBox box(String line) {
        var box = new CheckBox(line);
        box.setMnemonicParsing(false);
        box.setWrapText(true);
        box.setMinHeight(Region.USE_PREF_SIZE);
        box.setSelected(confirmed.contains(line));
        box.selectedProperty().subscribe((was, is) -> {
            if (is ? confirmed.add(line) : confirmed.remove(line)) {
                edited();
            }
        });
        return box;
    }

    private void sign() {
        var read = shown.get();
        shown.set(null);
        stage.getScene().getRoot().setDisable(true);
        session.quietly(
                api -> signing.sign(read.draft.form(), read.draft.reason(), read.preview),
                signed -> {
                    stage.close();
                    session.status.say(Text.of("sign.done", signing.whole().name()), false);
                },
                failure -> {
                    stage.getScene().getRoot().setDisable(false);
                    trouble.setText(failure);
                    session.status.say(failure, true);
                    preview();
                });
    }
}
