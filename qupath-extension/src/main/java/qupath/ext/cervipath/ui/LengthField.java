package qupath.ext.cervipath.ui;

import java.math.BigDecimal;
import javafx.scene.control.TextField;
import javafx.scene.layout.Region;
import qupath.ext.cervipath.bridge.CervipathException;

/** A length in millimetres, which may be left empty. */
final class LengthField {
    final TextField node;

    LengthField(String key, Double value, Runnable onChange) {
        node = Controls.field(key);
        node.setMaxWidth(Region.USE_PREF_SIZE);
        node.setMinWidth(Region.USE_PREF_SIZE);
        node.setPrefColumnCount(6);
        node.setText(value == null ? "" : BigDecimal.valueOf(value).stripTrailingZeros().toPlainString());
        node.textProperty().subscribe(onChange);
    }

    /** Null if it is empty. */
    Double value() {
        var text = node.getText().strip().replace(',', '.');
        if (!text.matches("(\\d{1,4}\\.?\\d*|\\.\\d+)?")) {
            throw new CervipathException("error.sign.length", node.getText());
        }
        return text.isEmpty() ? null : Double.valueOf(text);
    }
}
